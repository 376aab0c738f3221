"""Where the templates, embedded examples and fonts are, in a checkout or an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "templates"
INPUTS = _ROOT / "inputs"
FONTS = _PACKAGE / "fonts"
EXAMPLE = "reportkit:"  # before a file's name in a notebook: ours, and no user's of that name


def example_named(name: str) -> Path | None:
    return next((file for file in INPUTS.rglob("*.*") if file.name == name), None)
