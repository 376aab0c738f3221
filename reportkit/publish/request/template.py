"""A template as read from disk, checked before any kernel starts."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import groupby
from mimetypes import guess_type
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import unquote

from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import TEMPLATE_NAMES, Parameters, map_files, validate
from reportkit.publish.request.parameters_cell import Computed, assignments

EDITIONS = ("publish", "audit", "teach")
TAGS = (*EDITIONS, "summary", "answer", "hide-code", "optional", "parameters", "ranks")
INJECTED = "injected-parameters"  # the tag of the cell that papermill adds
MAX_BYTES = 200_000_000

Cell = dict[str, Any]
C = TypeVar("C")

# What any notebook shares with the runner. These lists are closed: a new name would take over a
# parameter in notebooks that are already written.
_SHARED = (
    *("data", "join", "shapes", "outcome", "suppress_below", "show_ranks", "noun", "simulated"),
    *("title", "publisher", "logo", "colour", "date", "source", "contact", "paper"),
)
_SHARED_IF_UNUSED = ("status", "style", "text", "omit")
_SHARED_IF_UNTYPED = ("level", "ci_level", "draws", "seed", "per", "sum", "smoothed")

_PICTURE = re.compile(r"!\[[^\]]*\]\(([^\s():]+\.(?:png|jpe?g|gif|svg))[\s)]", re.IGNORECASE)
_MARK = re.compile(r"^(# |<sub>)Shown only in the \w+ edition \(cell tag: \w+\)(</sub>)?\n*", re.M)
_REGION = re.compile(r"^ *### (BEGIN|END) (SOLUTION|HIDDEN TESTS)$\n?", re.MULTILINE)
_FIRST_STEP = re.compile(r"""^[^#\n]*\bfrom_notebook\(\s*["']([\w-]+)["']""", re.MULTILINE)


def tags_of(cell: Cell) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def without_mark(source: str) -> str:
    """Return a cell's text, without nbgrader's marks or 0.2.0's line on a tagged cell."""
    return _REGION.sub("", _MARK.sub("", source))


def called_for(
    cells: Iterable[C], tags: Callable[[C], Collection[str]], outputs: Callable[[C], object]
) -> list[C]:
    """Return the cells, without any run of `optional` ones whose code shows nothing."""
    runs = ((key, list(run)) for key, run in groupby(cells, lambda cell: "optional" in tags(cell)))
    return [c for optional, run in runs if not optional or any(map(outputs, run)) for c in run]


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


@dataclass(frozen=True)
class Template:
    """Cells without outputs. Plain JSON, because nbformat is slow to import."""

    path: Path
    cells: tuple[Cell, ...]
    built_in: bool
    carried: dict[str, Any]  # the values with which an executed notebook was last run

    @classmethod
    def read(cls, path: Path, *, built_in: bool) -> Self:
        cells = _read_cells(path)
        if not any(is_parameters(cell) for cell in cells):
            raise InputError(
                f"{path.name} has no code cell tagged 'parameters'. Add one, even if it is empty: "
                "in JupyterLab, tags are in the property inspector of the right sidebar."
            )
        if sum(map(is_parameters, cells)) > 1:  # the later ones would undo what the user set
            raise InputError(f"{path.name} has several cells tagged 'parameters'. Merge them.")
        injected = [cell for cell in cells if INJECTED in tags_of(cell)]
        own = tuple(cell for cell in cells if cell not in injected)
        carried = {n: v for n, v in _values(injected, path).items() if v is not Computed}
        return cls(path.absolute(), own, built_in, carried)

    @property
    def home(self) -> Path | None:
        """Where its kernel runs. A user's notebook runs in its own folder, as in JupyterLab."""
        return None if self.built_in else self.path.parent

    @property
    def name(self) -> str:
        return self.path.stem if self.built_in else self.path.name

    def followed_by(self, path: Path) -> Self:
        return replace(self, cells=self.cells + _read_cells(path))

    @cached_property
    def base(self) -> str | None:
        """The one of our four templates that this is, or is a copy of."""
        return next(filter(None, map(settings_taken_in, self.cells)), None)

    @cached_property
    def declared(self) -> dict[str, Any]:
        """The names that the parameters cell sets, each with its literal value or `Computed`."""
        return _values(filter(is_parameters, self.cells), self.path)

    def defaults(self) -> dict[str, Any]:
        return {name: None if value is Computed else value for name, value in self.declared.items()}

    def ours(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that are reportkit's to check and act on. The rest are the notebook's own."""
        known = (name for name in values if name in Parameters.model_fields)
        return {name: values[name] for name in known if name not in self._kept}

    def map_files(self, values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
        return {**values, **map_files(self.ours(values), change)}

    @cached_property
    def _kept(self) -> set[str]:
        """The names that it declares, and neither hands to `from_notebook` nor shares."""
        if self.built_in or self.uses("from_notebook", besides=0):
            return set()
        return {name for name, value in self.defaults().items() if not self._shares(name, value)}

    def _shares(self, name: str, default: Any) -> bool:
        if not self.uses(name) and name in (*_SHARED, *_SHARED_IF_UNUSED):
            return True
        if name in _SHARED:
            with suppress(InputError):  # a `colour` of "red", or a `date` of 2020, is not ours
                ours = getattr(validate(None, {name: default}), name)
                return not isinstance(default, int | float) or isinstance(ours, int)
        return name in _SHARED_IF_UNTYPED and default is None

    def uses(self, name: str, besides: int = 1) -> bool:
        """Whether any code mentions a name, `besides` the line that sets it."""
        code = "\n".join(source_of(cell) for cell in self.cells if cell["cell_type"] == "code")
        return len(re.findall(rf"\b{name}\b", code)) > besides


def settings_taken_in(cell: Cell) -> str | None:
    """The template for which this cell turns the parameters into settings, if it does."""
    call = _FIRST_STEP.search(source_of(cell)) if cell["cell_type"] == "code" else None
    return call[1] if call and call[1] in TEMPLATE_NAMES else None


def _values(cells: Iterable[Cell], path: Path) -> dict[str, Any]:
    try:
        return {name: value for cell in cells for name, value in assignments(source_of(cell))}
    except SyntaxError as error:
        raise InputError(
            f"Line {error.lineno} of the parameters cell in {path.name} is not plain Python. "
            "That cell should hold only lines such as: level = 0.95"
        ) from None


def is_parameters(cell: Cell) -> bool:
    return cell["cell_type"] == "code" and "parameters" in tags_of(cell)


def _read_cells(path: Path) -> tuple[Cell, ...]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES:,} bytes. Clear its outputs first.")
        notebook = json.loads(path.read_bytes())
        language = notebook["metadata"].get("kernelspec", {}).get("language", "python").lower()
        bare = json.dumps([_bare(c, path.parent) for c in notebook["cells"]], ensure_ascii=False)
        cells = tuple(json.loads(bare.encode(errors="replace")))  # JSON can hold half an emoji
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path.name} is not a Jupyter notebook of format 4.") from None
    if not language.startswith("python"):
        raise InputError(f"{path.name} is written in {language}. A template must be in Python.")
    for number, cell in enumerate(cells, 1):
        for tag in tags_of(cell):
            # Other tools have tags of their own, so only a near miss is a mistake.
            if tag not in TAGS and _is_misspelt(tag):
                raise InputError(
                    f"Cell {number} of {path.name} has the unknown tag '{tag}'."
                    f"{did_you_mean(tag, TAGS)}"
                )
    return cells


def _is_misspelt(tag: str) -> bool:
    return tag != INJECTED and bool(get_close_matches(tag.lower(), TAGS, cutoff=0.7))


def _bare(cell: Cell, folder: Path) -> Cell:
    kind = {"code": "code", "markdown": "markdown", "raw": "raw"}[cell["cell_type"]]
    tags = list(dict.fromkeys(map(str, tags_of(cell))))
    metadata: dict[str, Any] = {"tags": tags} if tags else {}
    if isinstance(alt := cell.get("metadata", {}).get("alt"), str):
        metadata["alt"] = alt
    bare = {"cell_type": kind, "metadata": metadata, "source": source_of(cell)}
    if kind == "code":
        return bare | {"outputs": [], "execution_count": None}
    attachments = dict(_pictures(source_of(cell), folder)) | cell.get("attachments", {})
    return bare | ({"attachments": attachments} if attachments else {})


def _pictures(markdown: str, folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The picture files that a Markdown cell shows, so that they travel with the notebook."""
    for address in _PICTURE.findall(markdown):
        if (path := folder / unquote(address)).is_file():
            media = guess_type(path.name)[0] or "image/png"
            yield unquote(address), {media: b64encode(path.read_bytes()).decode()}
