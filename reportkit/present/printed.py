"""How an author's `text` prints a result: as the report's own sentences do."""

from collections.abc import Mapping
from typing import Any

from reportkit.blocks import OWN_NAMES, Results, Value
from reportkit.present.terms import Terms, known
from reportkit.text.words import ordinal, percent, places, roughly, share_in_words


def results(values: Mapping[str, Any], terms: Terms) -> Results:
    printed: dict[str, Value] = {}
    for name, value in values.items():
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
            printed[name] = terms.display.signed(value) + terms.display.change_units
    return Results(values=dict(values), printed=printed)


def own_names(name: str, row: Mapping[Any, Any], terms: Terms) -> dict[str, Value]:
    """For a batch's report. A group has no `row`. A rank never comes without its interval."""
    names: dict[str, Value] = dict.fromkeys(OWN_NAMES)
    names |= {key: row[key] for key in ("unit", "group") if isinstance(row.get(key), str)}
    names |= {"name": name} if row else {"name": name, "group": name}
    display, level = terms.display, terms.level
    if known(row.get("rank")) is not None:
        interval = places(row["rank_low"], row["rank_high"])
        names["rank"] = f"{ordinal(row['rank'])} ({level} rank interval {interval})"
    elif "rank" in row:
        names["rank"] = "not ranked"
    if known(row.get("estimate")) is not None:
        interval = display.span(row["estimate_low"], row["estimate_high"])
        names["estimate"] = f"{display.text(row['estimate'])} ({level} interval {interval})"
    if "observed" in row:
        observed = known(row["observed"])
        names["observed"] = terms.hidden if observed is None else display.text(observed)
    return names
