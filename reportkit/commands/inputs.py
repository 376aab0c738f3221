"""Finding a published report's inputs, of which its manifest has names, and at most hashes."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from reportkit.bundled import INPUTS
from reportkit.commands.reproduce import reproduction_values
from reportkit.errors import InputError
from reportkit.parameters import validate
from reportkit.parameters.fields import SHAPEFILE
from reportkit.publish.output.manifest import MANIFEST, Manifest, digest_of_file
from reportkit.publish.request.template import Template
from reportkit.publish.terminal import explained


class Inputs:
    def __init__(self, published: Manifest, given: list[Path], places: list[Path]) -> None:
        """`given` are the files and folders that the user named; `places` are worth a look."""
        if absent := [path for path in given if not path.exists()]:
            raise InputError(f"There is no file {absent[0]}.")
        self.published = published
        self.folders = [path for path in given if path.is_dir()]
        self.places = places
        self.are_placed = False
        self.found: dict[str, Path] = {}
        for path in given:
            if path.is_file():
                self._recognise(path)

    def placed_in(self, scratch: Path, template: Template) -> tuple[dict[str, Any], dict[str, str]]:
        """The values that the report was given, and where each input is: in a copy that has the
        name that the report prints."""
        copies = {name: self._copy(name, scratch) for name in self.published.inputs}

        def copy_of(name: str) -> str:
            if name not in copies:
                raise InputError(f"The manifest does not list the input {name!r}.")
            return copies[name]

        values = template.map_files(self.published.given, copy_of)
        self.are_placed = True
        own = values.keys() - template.ours(values)
        return values | {n: copy_of(values[n]) for n in own if values[n] in list(copies)}, copies

    def altered(self) -> dict[str, Path]:
        return {name: path for name, path in self.found.items() if not self._may_be(name, path)}

    def unhashed(self) -> dict[str, Path]:
        return {name: path for name, path in self.found.items() if not self.published.inputs[name]}

    def _copy(self, name: str, scratch: Path) -> str:
        source = self._find(name)
        with explained("copy", source):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():  # an earlier edition
                only_tables = shutil.ignore_patterns("*.[!cj]*", "figures", "reports")
                return str(shutil.copytree(source, scratch / name, ignore=only_tables))
            return str(shutil.copyfile(source, scratch / name))

    def _may_be(self, name: str, path: Path) -> bool:
        expected = self.published.inputs[name]
        return expected is None or expected == digest_of_file(path)

    def _recognise(self, path: Path) -> None:
        """Which input a file is: by its hash, or its name, or else it is the main table."""
        inputs, sha = self.published.inputs, digest_of_file(path)
        names = (
            [name for name in inputs if inputs[name] == sha]
            or [name for name in inputs if Path(name).name == path.name]
            or [name for name in inputs if name == self.published.parameters.get("data")]
        )
        if not (unclaimed := [name for name in names if name not in self.found]):
            listed = ", ".join(map(repr, inputs)) or "none"
            raise InputError(f"{path} is not one of this report's inputs, which are: {listed}.")
        self.found |= dict.fromkeys(unclaimed, path)

    def _find(self, name: str) -> Path:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"The manifest names an input outside any folder: {name!r}.")
        if name not in self.found:
            self.found[name] = self._search(name)
        return self.found[name]

    def _search(self, name: str) -> Path:
        """In the user's folders, or else the usual places. Of several, the one with the hash."""
        namesakes = []
        for path in self._candidates(name):
            if os.path.isfile(path) or os.path.isfile(path / MANIFEST):  # noqa: PTH113 - any text
                if self._may_be(name, path) or path in [f / name for f in self.folders]:
                    return path
                namesakes.append(path)
        if not namesakes:
            raise InputError(f"The input {name!r} is needed: say where it is with --data FILE.")
        return namesakes[0]

    def _candidates(self, name: str) -> Iterator[Path]:
        def below(folders: Iterable[Path]) -> Iterator[Path]:
            for folder in folders:
                for depth in ("*", "*/*"):
                    yield from sorted(folder.glob(f"{depth}/{glob.escape(name)}"))

        if Path(name).suffix.lower() in SHAPEFILE:  # its parts lie together
            yield from [path.with_suffix(Path(name).suffix) for path in self.found.values()]
        if name == self.published.parameters.get("previous"):
            yield from self.folders
        yield from (folder / name for folder in self.folders)
        yield from below(self.folders)
        usual = [*self.places, Path(), Path("inputs"), Path("data"), INPUTS]
        if shared := os.environ.get("REPORTKIT_DATA"):
            usual.append(Path(shared))
        yield from (folder / name for folder in usual)
        yield from below([Path(), *self.places[-1:], INPUTS])
        if paper := self.published.origin.get("reproduction"):  # last, because it may download
            files = validate(None, reproduction_values(paper)).files()
            yield from (Path(file).parent / name for file in files)
