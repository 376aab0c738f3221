"""From what the user gave to the settings that a template runs with."""

from collections.abc import Iterable, Mapping, MutableMapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from reportkit.analyst import is_live
from reportkit.bundled import EXAMPLE, INPUTS, example_named
from reportkit.errors import InputError
from reportkit.parameters import SCORECARD, Parameters, files_named, map_files, names_for, validate
from reportkit.parameters.report_file import read_report_file
from reportkit.session import session_of
from reportkit.variables import restore_sum, value_of


def resolve(template: str, given: Mapping[str, Any]) -> Parameters:
    """Validate values for a built-in template. Without data, its example fills what is unset."""
    values = {name: value for name, value in given.items() if value is not None}
    # Each of a scorecard's indicators may have a file of its own.
    if not ("data" in values or (template == SCORECARD and _entries_name_data(values))):
        example = read_report_file(INPUTS / f"{template}.yaml")
        del example["template"]
        values = example | values
    return validate(template, values)


def _entries_name_data(values: Mapping[str, Any]) -> bool:
    return bool(files_named({"measures": values.get("measures")}))


def from_notebook(template: str, namespace: MutableMapping[str, Any]) -> Parameters:
    """A template's first step: validate its `parameters` cell and whatever papermill injected."""
    session = session_of(template, namespace, watch=is_live())
    restore_sum(namespace)
    session.begin()
    found = session.names
    names = [
        *names_for(template),
        *misspelt(template, found.declared),
        *(found.injected - found.declared),
    ]
    values = {n: value_of(namespace, n) for n in names if n in namespace and n not in found.deleted}
    return resolve(template, map_files(values, lambda name: find_input(name, Path.cwd())))


def misspelt(template: str, names: Iterable[str]) -> list[str]:
    """The names that the template does not take, and that are too like ours to be a user's own."""
    taken, known = names_for(template), list(Parameters.model_fields)
    return [
        name
        for name in sorted(set(names) - set(taken))
        if get_close_matches(name.lower(), known, 1, cutoff=0.8)
        or any(sorted(name) == sorted(other) for other in known)
    ]


def find_input(name: str, folder: Path) -> str:
    """The file that a notebook in `folder` names. A published one knows only the file's name."""
    path = folder / Path(name).expanduser()
    if name.startswith(EXAMPLE) and (ours := example_named(name.removeprefix(EXAMPLE))):
        return str(ours)
    with suppress(OSError, ValueError):
        if path.exists() or name != Path(name).name:
            return str(path)
    raise InputError(
        f"There is no file {name} in {folder}. Put it there, beside the notebook, or give its path."
    )
