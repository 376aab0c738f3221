"""How an author's `text` prints a result: as the report's own sentences do."""

from collections.abc import Mapping
from typing import Any

from reportkit.blocks import OWN_NAMES, Results, Value, is_about_rank
from reportkit.parameters import Parameters
from reportkit.release.model import Release
from reportkit.release.terms import Terms
from reportkit.text.words import percent, roughly, share_in_words


def results(values: Mapping[str, Any], terms: Terms) -> Results:
    """Return the manifest's results, with the words for those that are not plain numbers."""
    printed: dict[str, Value] = {}
    for name, value in (values := publishable(values, terms.settings)).items():
        if value is None:
            continue
        if name.partition("_")[0] == "rankability":
            printed[name] = share_in_words(value)
        elif name.startswith("share_"):
            printed[name] = percent(value)
        elif name.startswith(("mean_", "expected_wrong_")) or name.endswith(
            ("_by_chance", "_by_luck")
        ):
            printed[name] = roughly(value)
        elif name == "typical_change":
            printed[name] = terms.display.change(value)
    return Results(values=dict(values), printed=printed)


def publishable(named: Mapping[Any, Any], settings: Parameters) -> dict[Any, Any]:
    """Return those that `show_ranks: no` does not leave out."""
    return {n: v for n, v in named.items() if settings.show_ranks or not is_about_rank(str(n))}


def own_names(sheet: Release) -> dict[str, Value]:
    """Return what a sheet's `text` can print of its subject. A rank comes with its interval."""
    names: dict[str, Value] = dict.fromkeys(OWN_NAMES) | {"name": sheet.subject}
    if sheet.is_group:
        return names | {"group": sheet.subject}
    (unit,), terms = sheet.units, sheet.terms
    names |= {"unit": unit.unit, "group": unit.group or None}
    if len(sheet.indicators) > 1:
        return names
    row = sheet.current[unit.unit][0]
    own = row.value if row.crude is None else row.crude
    rank, estimate, observed = terms.paragraphs("focus.own-names", row=row, observed=own)
    rank_if_shown = rank if terms.settings.show_ranks else None
    return names | {"rank": rank_if_shown, "estimate": str(estimate), "observed": str(observed)}
