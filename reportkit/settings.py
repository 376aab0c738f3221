"""From what the user gave to the settings that a template runs with."""

from collections.abc import Iterable, Mapping, MutableMapping
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from reportkit.analyst import is_live
from reportkit.bundled import EXAMPLE, INPUTS, example_named
from reportkit.errors import InputError
from reportkit.parameters import SCORECARD, Parameters, files_named, map_files, names_for, validate
from reportkit.parameters.report_file import read_report_file
from reportkit.session import forget_results, newly_set, plain_names
from reportkit.variables import value_of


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
    """Return the settings that a notebook's variables give. It is a template's first step.

    `template` is the name of ours whose parameters it takes, and `namespace` is `globals()`.
    """
    forget_results(namespace)
    slips = misspelt(template, newly_set(namespace), loosely=is_live())
    values = {name: namespace.pop(name) for name in slips}  # so that the next run sees them afresh
    given = plain_names(namespace).intersection(names_for(template))
    values |= {name: value_of(namespace, name) for name in given}
    if "sum" in given:  # later cells need Python's
        del namespace["sum"]
    return resolve(template, map_files(values, lambda name: find_input(name, Path.cwd())))


def misspelt(template: str, names: Iterable[str], loosely: bool = False) -> list[str]:
    """Return the names that are not the template's, and are too like ours to be a user's own.

    The command also refuses any that no cell uses. A kernel cannot see that, so it goes `loosely`.
    """

    def resembles(name: str, ours: str) -> bool:
        likeness = SequenceMatcher(None, name.lower(), ours).ratio()
        is_near = (likeness >= 0.75 and name[0] == ours[0]) or (ours.startswith(name) and name[6:])
        return likeness >= 0.8 or sorted(name) == sorted(ours) or bool(loosely and is_near)

    others = sorted(set(names) - set(names_for(template)))
    return [name for name in others if any(resembles(name, n) for n in Parameters.model_fields)]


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
