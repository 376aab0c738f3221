"""From a template and raw values to a validated job. No kernel has started yet."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from reportkit.errors import InputError, did_you_mean
from reportkit.notebook.session import find_input, misspelt, resolve
from reportkit.notebook.variables import as_plain
from reportkit.parameters import SCORECARD, Parameters, files_named, map_files, names_for, validate
from reportkit.publish.edition.imprint import IMPRINT_NAMES
from reportkit.publish.request.job import FORMATS, KNOWN_FORMATS, Job
from reportkit.publish.request.parameters_cell import Computed
from reportkit.publish.request.template import EDITIONS, Template

Choices = str | Iterable[str]


def make_job(
    template: Template,
    values: Mapping[str, Any],
    formats: Choices = FORMATS,
    editions: Choices = "publish",
    origin: Mapping[str, str] | None = None,
    stand_ins: Mapping[str, str] | None = None,
) -> Job:
    values = {name: value for name, value in values.items() if value is not None}
    values = template.map_files(values, lambda path: str(Path(path).expanduser().absolute()))
    _check_names(template, values)
    defaults = template.defaults()
    ours = template.ours(values)
    own = {name: _like(defaults[name], values[name], name) for name in values if name not in ours}
    own |= _own_files(template, own, [Path.cwd(), template.path.parent])
    settings = validate(None, ours)
    job = Job(
        template,
        _validated(settings, ours) | own,
        {},
        settings,
        (),
        _chosen("format", formats, KNOWN_FORMATS),
        _chosen("edition", editions, EDITIONS),
        dict(origin or {}),
        stand_ins=dict(stand_ins or {}),
    )
    return _with_cell(job, template.declared)


def as_run(job: Job, values: Mapping[str, Any], paths: Collection[str]) -> Job:
    """The job, once its parameters cell has run and given these values."""
    template, declared = job.template, job.template.declared
    if template.base and (odd := [name for name in template.ours(declared) if name not in values]):
        raise InputError(
            f"In the parameters cell, {odd[0]} should be text, a number, a path, or a list or "
            "dictionary of those. Only data may be a DataFrame."
        )
    # What a user's own parameter computes could be anything, such as a password: it stays unsaid.
    files = _own_files(template, _located(job, values), [template.path.parent])
    known = template.ours(values) | {name: values[name] for name in files}
    cell = {name: None if value is Computed else value for name, value in declared.items()} | known
    return replace(_with_cell(job, cell), cell_paths=tuple(paths))


def _with_cell(job: Job, cell: Mapping[str, Any]) -> Job:
    """Add the values of the parameters cell, where none was given in their place."""
    template, base = job.template, job.template.base
    left = {name: value for name, value in cell.items() if name not in job.given}
    is_known = all(value is not Computed for value in template.ours(left).values())
    left = {name: None if value is Computed else value for name, value in left.items()}
    located = _located(job, left)
    own_files = _own_files(template, located, [template.path.parent])
    if base and is_known:
        usable = map_files(
            template.ours(located), lambda name: find_input(name, template.path.parent)
        )
        settings = resolve(base, usable | template.ours(job.given))
        in_effect = settings.model_dump(mode="json", include=set(names_for(base)))
        if base == SCORECARD:  # what an entry leaves unset comes from the top level, not a default
            in_effect |= _validated(settings, ["measures"])
    else:
        usable = _usable(template.ours(located), template.path.parent)
        settings = validate(None, usable | template.ours(job.given))
        in_effect = {}
    cell_files = {name: value for name, value in usable.items() if files_named({name: value})}
    cell_files |= own_files
    values = dict.fromkeys(cell) | left | cell_files | job.given
    files = [
        *settings.files(),
        *_own_files(template, job.given, [Path()]).values(),
        *own_files.values(),
    ]
    pictures = _pictures(settings.text) if settings.text else ()
    return replace(
        job,
        pictures=pictures,
        parameters=in_effect | {name: values[name] for name in values if name not in in_effect},
        settings=settings,
        files=tuple(dict.fromkeys([*files, *pictures])),
        cell_files=cell_files,
    )


def _pictures(text: str) -> tuple[str, ...]:
    from reportkit.publish.edition.author_file import pictures_beside  # its parsers load slowly

    return tuple(map(str, pictures_beside(Path(text)).values()))


def _check_names(template: Template, values: Mapping[str, Any]) -> None:
    """A notebook takes the names in its parameters cell, and those that set the imprint."""
    declared = template.declared
    if base := template.base:
        taken = names_for(base)
        unused = [
            name for name in declared if not template.uses(name) and declared[name] is not None
        ]
        strays = [name for name in values if name not in declared]
        wrong = [
            *misspelt(base, (n for n in declared if declared[n] is not None)),
            *unused,
            *strays,
        ]
        for name in wrong:
            if name not in taken:
                validate(base, {name: ""})  # which says what is wrong with the name
        return
    for name in values:
        if name not in declared and name not in IMPRINT_NAMES:
            hint = did_you_mean(name, [*declared, *IMPRINT_NAMES])
            if not hint and 0 < len(declared) < 15:
                hint = f" Its parameters cell sets {', '.join(declared)}."
            raise InputError(f"{template.name} has no parameter '{name}'.{hint}")


def _validated(settings: Parameters, names: Collection[str]) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(names), exclude_unset=True)


def _located(job: Job, values: Mapping[str, Any]) -> dict[str, Any]:
    """With the job's stand-ins, if it has any, for the files that the values name."""

    def stand_in(path: str) -> str:
        parts = PureWindowsPath(path).parts  # it takes either kind of slash
        for start in range(len(parts)):
            ending = "/" + "/".join(parts[start:])
            fits = [name for name in job.stand_ins if f"/{name}".endswith(ending)]
            if fits:
                return job.stand_ins[min(fits, key=len)]
        return path

    own = values.keys() - job.template.ours(values)
    texts = {name: stand_in(values[name]) for name in own if isinstance(values[name], str)}
    return job.template.map_files(values, stand_in) | texts


def _own_files(
    template: Template, values: Mapping[str, Any], folders: list[Path]
) -> dict[str, str]:
    """A notebook's own parameters that name a file: inputs, to be hashed and not located."""
    found: dict[str, str] = {}
    for name, value in values.items():
        if not template.ours({name: value}) and isinstance(value, str) and Path(value).suffix:
            for folder in folders:
                if os.path.isfile(folder / value):  # noqa: PTH113 - it may be any text at all
                    found.setdefault(name, str(folder / value))
    return found


def _usable(values: Mapping[str, Any], home: Path) -> dict[str, Any]:
    """The values that our rules allow. A notebook may mean something else by the other names."""
    usable = {}
    for name, value in map_files(values, lambda path: str(home / Path(path).expanduser())).items():
        with suppress(InputError, OSError):
            if all(Path(file).exists() for file in validate(None, {name: value}).files()):
                usable[name] = value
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
        return as_plain(value)
    except (ValidationError, yaml.YAMLError, ValueError, TypeError):
        raise InputError(
            f"{name} cannot be {str(value)[:80]!r}. It should be like its default, {default!r}."
        ) from None


def _chosen(what: str, asked: Choices, known: tuple[str, ...]) -> tuple[str, ...]:
    names = [
        name.strip().lower() for name in (asked.split(",") if isinstance(asked, str) else asked)
    ]
    for name in names or [""]:
        if name not in known:
            hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
            raise InputError(f"There is no {what} '{name}'.{hint}")
    return tuple(name for name in known if name in names)
