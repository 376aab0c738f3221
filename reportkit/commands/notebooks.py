"""The notebooks that a user can name: our templates and lessons, or their own."""

import os
from pathlib import Path

from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.publish.request.template import Template
from reportkit.publish.terminal import as_typed

LESSONS = TEMPLATES / "lessons"
# In the order to take them.
_COURSE = ("why-ranks-wobble", "shrinkage", "audit-a-table", "weighted-index", "funnels")


def lessons() -> dict[str, Path]:
    found = {path.stem: path for path in sorted(LESSONS.glob("*.ipynb"))}
    return {name: found[name] for name in _COURSE} | found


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
            f"'reportkit run expected-rank {as_typed(name)}', or start with "
            f"'reportkit init {as_typed(name)}'."
        )
    raise InputError(
        f"There is no template '{name}'.{did_you_mean(name, bundled)} Give one of "
        f"{', '.join(TEMPLATE_NAMES)}, a notebook (.ipynb) or a report file (.yaml)."
    )
