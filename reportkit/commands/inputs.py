"""Finding a published report's inputs, of which its manifest has only names and hashes."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from reportkit.bundled import INPUTS
from reportkit.commands.reproduce import reproduction_values
from reportkit.errors import InputError
from reportkit.parameters import Parameters, map_files, validate
from reportkit.publish.manifest import Manifest, digest_of_file


class Inputs:
    def __init__(self, published: Manifest, given: list[Path], places: list[Path]) -> None:
        """`given` are the files and folders that the user named; `places` are worth a look."""
        if absent := [path for path in given if not path.exists()]:
            raise InputError(f"There is no file {absent[0]}.")
        self.published = published
        self.folders = [path for path in given if path.is_dir()]
        self.places = places
        self.found: dict[str, Path] = {}
        for path in given:
            if path.is_file():
                self._recognise(path)

    def placed_in(self, scratch: Path) -> dict[str, Any]:
        """The report's values, with a copy of each file under the name that the report prints."""

        def copy_of(name: str) -> str:
            source = self._find(name)
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                return str(shutil.copyfile(source, scratch / name))
            except OSError as error:
                raise InputError(f"Cannot read {source}: {error.strerror}.") from None

        values = map_files(self.published.given, copy_of)
        own = {name: value for name, value in values.items() if name not in Parameters.model_fields}
        named = list(self.published.inputs)
        return values | {name: copy_of(value) for name, value in own.items() if value in named}

    def altered(self) -> dict[str, Path]:
        return {name: path for name, path in self.found.items() if not self._is(name, path)}

    def _is(self, name: str, path: Path) -> bool:
        return digest_of_file(path) == self.published.inputs[name]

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
        if name not in self.published.inputs:
            raise InputError(f"The manifest has no hash for the input {name!r}.")
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"The manifest names an input outside any folder: {name!r}.")
        if name not in self.found:
            self.found[name] = self._search(name)
        return self.found[name]

    def _search(self, name: str) -> Path:
        """In the user's folders, or else the usual places. Of several, the one with the hash."""
        namesakes = []
        for folder in self._folders():
            if os.path.isfile(path := folder / name):  # noqa: PTH113 - the name may be any text
                if folder in self.folders or self._is(name, path):
                    return path
                namesakes.append(path)
        if not namesakes:
            raise InputError(f"The input {name!r} is needed: say where it is with --data FILE.")
        return namesakes[0]

    def _folders(self) -> Iterator[Path]:
        yield from (*self.folders, *self.places, Path(), Path("inputs"), Path("data"), INPUTS)
        if shared := os.environ.get("REPORTKIT_DATA"):
            yield Path(shared)
        if paper := self.published.origin.get("reproduction"):  # last, because it may download
            files = validate(None, reproduction_values(paper)).files()
            yield from (Path(file).parent for file in files)
