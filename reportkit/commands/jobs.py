"""From what a user asked for to a validated job. No kernel has started yet."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import TEMPLATE_NAMES, Parameters, map_files, validate
from reportkit.publish.imprint import IMPRINT_NAMES
from reportkit.publish.job import FORMATS, Job
from reportkit.publish.template import EDITIONS, Template
from reportkit.settings import resolve

LESSONS = TEMPLATES / "lessons"

Choices = str | Iterable[str]


def lessons() -> dict[str, Path]:
    return {path.stem: path for path in sorted(LESSONS.glob("*.ipynb"))}


def bundled_notebooks() -> dict[str, Path]:
    """The templates and lessons that a user can ask for by name."""
    return {name: TEMPLATES / f"{name}.ipynb" for name in TEMPLATE_NAMES} | lessons()


def find_template(name: str) -> Template:
    bundled = bundled_notebooks()
    if name in bundled:
        return Template.read(bundled[name], built_in=True)
    if name.lower().endswith(".ipynb"):
        return Template.read(Path(name).expanduser(), built_in=False)
    if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113 - the name may be any text
        raise InputError(
            f"{name} is not a template. If it is your table, name a template before it, as in "
            f"'reportkit run expected-rank {name}', or start with 'reportkit init {name}'."
        )
    raise InputError(
        f"There is no template '{name}'.{did_you_mean(name, bundled)} Give one of "
        f"{', '.join(TEMPLATE_NAMES)}, a notebook (.ipynb) or a report file (.yaml)."
    )


def make_job(
    template: Template,
    values: Mapping[str, Any],
    formats: Choices = FORMATS,
    editions: Choices = "publish",
    origin: Mapping[str, str] | None = None,
) -> Job:
    values = {name: value for name, value in values.items() if value is not None}
    values = map_files(values, lambda path: str(Path(path).expanduser().absolute()))
    if template.built_in and template.name in TEMPLATE_NAMES:
        settings = resolve(template.name, values)
        given = _validated(settings, values)
        parameters = settings.model_dump(mode="json", include=set(template.defaults()))
        files = settings.files()
    else:
        settings, given, parameters = _own_parameters(template, values)
        own_files = _own_files(template, given)
        given, parameters = given | own_files, parameters | own_files
        files = [*settings.files(), *own_files.values()]
    return Job(
        template,
        given,
        parameters,
        settings,
        tuple(dict.fromkeys(files)),
        _chosen("format", formats, FORMATS),
        _chosen("edition", editions, EDITIONS),
        dict(origin or {}),
    )


def _validated(settings: Parameters, names: Collection[str]) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(names), exclude_unset=True)


def _own_parameters(
    template: Template, values: Mapping[str, Any]
) -> tuple[Parameters, dict[str, Any], dict[str, Any]]:
    """A notebook takes the names in its parameters cell, and those that set the imprint."""
    defaults = template.defaults()
    for name in values:
        if name not in defaults and name not in IMPRINT_NAMES:
            hint = did_you_mean(name, [*defaults, *IMPRINT_NAMES])
            takes = f" Its parameters cell sets {', '.join(defaults)}." * (0 < len(defaults) < 15)
            raise InputError(f"{template.name} has no parameter '{name}'.{hint or takes}")
    known = {name: value for name, value in values.items() if name in Parameters.model_fields}
    settings = validate(None, _usable_defaults(template, defaults) | known)
    own = {n: _like(defaults[n], value, n) for n, value in values.items() if n not in known}
    given = _validated(settings, known) | own
    return settings, given, defaults | given


def _own_files(template: Template, given: Mapping[str, Any]) -> dict[str, str]:
    """A notebook's own parameters that name a file: inputs, to be hashed and not located."""
    found = {}
    for name, value in given.items():
        if name not in Parameters.model_fields and isinstance(value, str) and Path(value).suffix:
            for folder in (template.path.parent, Path.cwd()):
                if os.path.isfile(folder / value):  # noqa: PTH113 - it may be any text at all
                    found[name] = str(folder / value)
    return found


def _usable_defaults(template: Template, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The notebook's own imprint, and its own data file if that exists, to be hashed."""
    usable = {name: defaults[name] for name in (*IMPRINT_NAMES, "data") if defaults.get(name)}
    usable = map_files(usable, lambda path: str(template.path.parent / path))
    for name, value in list(usable.items()):
        try:
            if not all(Path(file).is_file() for file in validate(None, {name: value}).files()):
                del usable[name]
        except (InputError, OSError):  # then the notebook means something else by the name
            del usable[name]
    return usable


def _like(default: Any, value: Any, name: str) -> Any:
    """Text, as the command line gives it, takes the type of the default. The rest stays as is."""
    try:
        if isinstance(value, str) and isinstance(default, bool | int | float):
            kind: Any = bool if isinstance(default, bool) else int | float
            value = TypeAdapter(float if isinstance(default, float) else kind).validate_python(
                value
            )
        elif isinstance(value, str) and isinstance(default, dict):
            value = dict(yaml.safe_load(value))
        elif isinstance(value, str | list) and isinstance(default, list):
            items = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
            value = [_like(next(iter(default), None), item, name) for item in items]
        return json.loads(json.dumps(value, allow_nan=False, default=_plain))
    except (ValidationError, yaml.YAMLError, ValueError, TypeError):
        raise InputError(
            f"{name} cannot be {str(value)[:80]!r}. It should be like its default, {default!r}."
        ) from None


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # from NumPy or pandas
        return value.tolist()
    if isinstance(value, Path) or hasattr(value, "isoformat"):
        return str(value)
    raise TypeError


def _chosen(what: str, asked: Choices, known: tuple[str, ...]) -> tuple[str, ...]:
    names = [
        name.strip().lower() for name in (asked.split(",") if isinstance(asked, str) else asked)
    ]
    for name in names or [""]:
        if name not in known:
            hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
            raise InputError(f"There is no {what} '{name}'.{hint}")
    return tuple(name for name in known if name in names)
