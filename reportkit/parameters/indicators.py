"""What each indicator of a scorecard takes from the top level, and what its entry may change."""

from typing import Any

from reportkit.errors import InputError
from reportkit.parameters.schema import Parameters, Roles, Source

MAX_INDICATORS = 60

# What an entry of `measures` may set. The rest is the report's, and the same for all.
OWN_NAMES = {
    *Source.model_fields,
    *Roles.model_fields,
    *("indicator", "name", "group", "period", "note", "sum", "exclude", "keep", "rename"),
    *("expected_rate", "adjusted_rate", "outcome", "adjust", "score", "age", "standard"),
    *("size_trend", "design_effect", "cluster", "borrow", "top", "suppress_below", "source"),
    *("round_counts", "complete", "min_complete", "peers", "risk"),
    *("benchmark", "target", "alert", "alarm", "overdispersion", "min_cases"),
}
_KINDS = ({"events"}, {"estimate"}, {"outcome", "score"})
_OF_A_KIND = {
    *(Roles.model_fields.keys() - {"better"}),
    *("expected_rate", "adjusted_rate", "outcome", "score", "adjust", "cluster", "age", "standard"),
    "risk",
}
# An entry that gives one of these replaces whichever other the top level gave.
_RIVALS = (
    ({"trials"}, {"exposure"}, {"expected"}),
    ({"se"}, {"margin"}, {"ci_low", "ci_high"}),
    ({"expected_rate"}, {"adjusted_rate"}, {"exposure", "expected"}),
    ({"outcome"}, {"score"}),
    ({"adjust"}, {"risk"}),
    ({"cluster"}, {"design_effect"}),
    ({"benchmark"}, {"target"}),
    ({"data"}, {"sheet"}),
)
_QUESTIONS = ("better", "smoothed")  # a blank leaves these open. It switches off any other.


def check_count(indicators: int) -> None:
    if indicators > MAX_INDICATORS:
        raise InputError(
            f"A scorecard takes at most {MAX_INDICATORS} indicators, and this has {indicators:,}. "
            "List those that you want under measures."
        )


def values_for(scorecard: Parameters, name: str) -> dict[str, Any]:
    """The top level's values under the entry's, less those that cannot go with the entry's."""
    top = scorecard.model_dump(exclude_unset=True, exclude={"measures", "label"})
    entry = scorecard.measures[name].given if name in scorecard.measures else {}
    given = {role for role, value in entry.items() if value is not None}
    kinds = [[kind for kind in _KINDS if kind & roles] for roles in (given, set(top))]
    dropped = set(_OF_A_KIND) if all(kinds) and kinds[0] != kinds[1] else set()
    for rivals in _RIVALS:
        if any(roles & given for roles in rivals):
            dropped.update(*(roles for roles in rivals if not roles & given))
    values = {role: value for role, value in top.items() if role == "data" or role not in dropped}
    values |= {role: entry[role] for role in entry if role in given or role not in _QUESTIONS}
    values.pop("indicator", None)
    # To name a level is to have an outlier policy, as a scorecard always does.
    return values | {"label": entry.get("label") or name}
