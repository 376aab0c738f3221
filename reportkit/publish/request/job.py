"""One report to make: a template, its validated parameters and the files wanted."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from reportkit.errors import InputError
from reportkit.parameters import Parameters, names_for
from reportkit.parameters.fields import parts_of
from reportkit.publish.request.parameters_cell import public_source, without_folder
from reportkit.publish.request.template import Cell, Template, is_parameters, source_of

FORMATS = ("html", "pdf")  # unless others are asked for
WORD = "docx"  # of the publish edition alone
KNOWN_FORMATS = (*FORMATS, WORD)
NOTEBOOK = "report.ipynb"
FIGURES = "figures"
EMBED = "embed.html"
INDEX = "index.html"  # of a batch
BATCH_TEMPLATES = ("focus", "sheet")  # the first is only in the manifests of earlier releases
REPORTS = "reports"

_RESERVED = re.compile(r"|con|prn|aux|nul|(com|lpt)\d")  # no folder can be so named on Windows


def page_name(edition: str, format: str) -> str:
    return f"{'report' if edition == 'publish' else edition}.{format}"


def sheet_folders(labels: Mapping[str, str], role: str) -> dict[str, str]:
    """Return the subfolder for each of a batch's units or groups, given their names by id."""
    slugs = {value: slug_of(label if role == "name" else value) for value, label in labels.items()}
    uses, by = Counter(slugs.values()), "group" if role == "group" else "unit"
    for value, slug in slugs.items():
        if uses[slug] > 1 or _RESERVED.fullmatch(slug):
            slugs[value] = f"{slug or by}--{sha256(value.encode()).hexdigest()[:8]}"
    return {value: f"{REPORTS}/{slug}" for value, slug in slugs.items()}


def slug_of(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower())[:60].strip("-")


@dataclass(frozen=True)
class Job:
    template: Template
    given: dict[str, Any]  # what the user set, validated, with absolute paths
    parameters: dict[str, Any]  # every value in effect
    settings: Parameters  # those that the schema knows: the exporters read the imprint here
    files: tuple[str, ...]  # the inputs
    formats: tuple[str, ...] = FORMATS
    editions: tuple[str, ...] = ("publish",)
    origin: dict[str, str] = field(default_factory=dict)  # `reproduction` and `each`, if asked for
    # Inputs that the parameters cell names: each such parameter's value, with absolute paths.
    cell_files: dict[str, Any] = field(default_factory=dict)
    cell_paths: tuple[str, ...] = ()  # the parameters that are Path objects
    pictures: tuple[str, ...] = ()  # the inputs that `text` shows
    # For `verify`: a file to read in place of each that the parameters cell names, by public name.
    stand_ins: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        others = ",".join(edition for edition in self.editions if edition != "publish")
        if WORD in self.formats and "publish" not in self.editions:
            raise InputError(
                "Only the publish edition comes as a Word file. Add it, with --edition "
                f"publish,{others}, or leave docx out of --format."
            )
        if others and self.formats == (WORD,):
            raise InputError(
                f"Only the publish edition comes as a Word file. For {others}, add another "
                "format, as in --format docx,pdf."
            )

    @cached_property
    def public_names(self) -> dict[str, str]:
        """What the outputs call each input: its bare name, or enough more to tell two apart."""
        paths = [Path(file) for file in self.files]
        # The text and its pictures are named from one folder, so copies by those names still meet.
        text = Path(self.settings.text or "")
        kin = {p: len(p.relative_to(text.parent).parts) for p in (text, *map(Path, self.pictures))}
        depth = {path: kin.get(path, 1) for path in paths}
        while True:
            names = {path: "/".join(path.parts[-depth[path] :]) for path in paths}
            uses = Counter(names.values())
            if len(uses) == len(names):
                return {file: names[Path(file)] for file in self.files}
            shared = {path for path in paths if uses[names[path]] > 1}
            deeper = shared | kin.keys() if shared & kin.keys() else shared
            depth = {path: depth[path] + (path in deeper) for path in paths}

    def public(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Parameter values without local paths."""
        names = self.public_names
        named = self.template.map_files(values, lambda path: names.get(path, Path(path).name))
        own = named.keys() - self.template.ours(named)
        return named | {name: self._public_text(named[name]) for name in own}

    def _public_text(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._public_text(item) for item in value]
        if isinstance(value, dict):
            return {key: self._public_text(item) for key, item in value.items()}
        if isinstance(value, str):
            return self.public_names.get(value) or without_folder(value)
        return value

    @cached_property
    def public_cells(self) -> list[Cell]:
        """The template's cells as they are published, with no path in the parameters cell."""
        files = self.public(self.cell_files)
        return [
            cell | {"source": public_source(source_of(cell), files, self.cell_paths)}
            if is_parameters(cell)
            else cell
            for cell in self.template.cells
        ]

    @property
    def tables(self) -> list[str]:
        """The inputs that could hold counts."""
        settings = self.settings
        others = [settings.logo, settings.text, settings.style, settings.previous, *self.pictures]
        others.append(settings.translations)
        return [file for file in self.files if file not in others + parts_of(settings.shapes)]

    @property
    def injected(self) -> dict[str, Any]:
        """The given values that the notebook takes. The rest are the exporters'."""
        taken = {
            *self.template.declared,
            *(names_for(self.template.base) if self.template.base else ()),
        }
        return {name: value for name, value in self.given.items() if name in taken}

    @property
    def part_in_batch(self) -> str:
        if self.template.built_in and self.template.name in BATCH_TEMPLATES:
            return "each"
        return "main" if "each" in self.origin else ""

    @property
    def pages(self) -> list[str]:
        return [
            page_name(edition, format)
            for edition in self.editions
            for format in self.formats
            if format != WORD or edition == "publish"
        ]

    @property
    def protected(self) -> list[Path]:
        """What the run reads, and so must not replace."""
        return [self.template.path, *map(Path, self.files)]
