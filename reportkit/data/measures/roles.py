"""Which columns the roles of one measure name.

A count may have several. The first goes by the role's name, and the others as `trials (2)`.
"""

from collections.abc import Callable, Container, Mapping
from typing import TypeVar

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import none_known, split_list
from reportkit.parameters import Roles

DENOMINATORS = ("trials", "exposure", "expected")
ERRORS = ("se", "margin", "ci_low")
PUBLISHED_RATES = ("expected_rate", "adjusted_rate")
FIGURE_ROLES = ("events", *DENOMINATORS, "estimate", *ERRORS, "ci_high", *PUBLISHED_RATES)

_ADDED = ("events", "trials", "exposure")

T = TypeVar("T")
R = TypeVar("R", bound=Roles)


def role_names(roles: Roles, is_column: Callable[[str], bool] = none_known) -> dict[str, str]:
    named: dict[str, str] = {}
    for role in FIGURE_ROLES:
        if typed := getattr(roles, role, None):
            names = split_list(typed, is_column) if role in _ADDED else [typed]
            named |= {f"{role} ({n + 1})" if n else role: name for n, name in enumerate(names)}
    return named


def role_columns(sheet: Sheet, roles: Roles) -> dict[str, int]:
    return {role: sheet.find(name, role) for role, name in role_names(roles, sheet.has).items()}


def whole_role(part: str) -> str:
    return part.partition(" ")[0]


def denominator_of(columns: Container[str]) -> str | None:
    """Return the role that the events are out of, among these."""
    return next((role for role in DENOMINATORS if role in columns), None)


def by_role(parts: Mapping[str, T]) -> dict[str, list[T]]:
    """Each role with all of its parts."""
    return {
        role: [value for part, value in parts.items() if whole_role(part) == role]
        for role in map(whole_role, parts)
    }


def count_columns(columns: Mapping[str, int]) -> list[list[int]]:
    """The columns of the denominator, and then that of the events."""
    parts = by_role(columns)
    return [parts[role] for role in (*DENOMINATORS, "events") if role in parts]


def with_names(roles: R, named: Mapping[str, str]) -> R:
    """The reverse of `role_names`."""
    update = {r: tuple(names) if names[1:] else names[0] for r, names in by_role(named).items()}
    return roles.model_copy(update=update)


def role_headings(sheet: Sheet, columns: Mapping[str, int]) -> dict[str, str]:
    return {r: " + ".join(sheet.headings[c] for c in cs) for r, cs in by_role(columns).items()}
