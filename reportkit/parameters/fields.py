"""The types of parameters' values, each of which takes what a user would type."""

from collections.abc import Callable, Mapping
from datetime import date as Date
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError


def _as_text(value: Any) -> Any:
    # Plain papermill turns 2019 into a number before we see it.
    return str(value) if isinstance(value, int | float | Date | PathLike) else value


def _as_line(value: Any) -> Any:
    value = _as_text(value)
    return " ".join(value.split()) if isinstance(value, str) else value


def _as_choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _as_answer(value: Any) -> Any:
    """`auto`, or any spelling of yes or no."""
    if _as_choice(value) == "auto":
        return "auto"
    try:
        return "yes" if TypeAdapter(bool).validate_python(_as_choice(value)) else "no"
    except ValidationError:
        return value


def as_list(value: Any) -> Any:
    value = _as_text(value)
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_names(value: Any) -> Any:
    return tuple(map(_as_text, value)) if isinstance(value, list | tuple) else _as_text(value)


def _as_entries(value: Any) -> Any:
    """Names alone, in a list or with nothing after them, are entries with no settings."""
    if isinstance(value := as_list(value), list | tuple):
        return {str(name): {} for name in value}
    if isinstance(value, Mapping):
        return {name: entry or {} for name, entry in value.items()}
    return value


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1, max_length=2000)]
Line = Annotated[str, BeforeValidator(_as_line), Field(min_length=1, max_length=160)]
# One string stays whole until the table shows whether its commas belong to a name.
Names = Annotated[str | tuple[str, ...], BeforeValidator(_as_names)]
Choice = BeforeValidator(_as_choice)
Listed = BeforeValidator(as_list)
AutoOrAnswer = BeforeValidator(_as_answer)
Entries = BeforeValidator(_as_entries)
SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")  # the first three are needed
WITH_SCALE = r"^(-?\d*\.?\d+) ?(?:%|per ([1-9][\d,]*))$"
Figure = Annotated[
    float | Annotated[str, Field(pattern=WITH_SCALE)], Field(union_mode="left_to_right")
]


def parts_of(shapes: str | None) -> list[str]:
    """Return a boundary file and, for a shapefile, those of its other parts that exist."""
    if not shapes or not shapes.lower().endswith(".shp"):
        return [shapes] if shapes else []
    cases = ((Path(shapes).with_suffix(s) for s in (end, end.upper())) for end in SHAPEFILE[1:])
    return [shapes, *(str(p) for paths in cases if (p := next(filter(Path.is_file, paths), None)))]


def files_named(values: Mapping[str, Any]) -> list[str]:
    named: dict[str, None] = {}
    map_files(values, lambda path: named.setdefault(path) or path)
    return list(named)


def map_files(values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """A copy of raw parameter values, with `change` applied to each path among them."""
    changed = dict(values)
    for name in ("data", "shapes", "logo", "text", "style", "previous", "translations"):
        if isinstance(values.get(name), str | PathLike):
            changed[name] = change(str(values[name]))
    if isinstance(joined := as_list(values.get("join")), list | tuple):
        changed["join"] = [change(str(path)) for path in joined]
    if isinstance(measures := values.get("measures"), Mapping):
        changed["measures"] = {
            name: map_files(measure, change) if isinstance(measure, Mapping) else measure
            for name, measure in measures.items()
        }
    return changed
