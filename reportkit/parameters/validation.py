"""Raw values checked against the schema, with each fault in plain words.

An indicator of a scorecard takes the top level's values, under those of its own entry.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from reportkit.errors import InputError, did_you_mean, naming
from reportkit.parameters.schema import (
    ONE_MEASURE,
    QUARTILE_CERTAINTY,
    RANK_INTERVALS,
    SCORECARD,
    TEMPLATE_NAMES,
    Covariate,
    Measure,
    Parameters,
    Roles,
    Source,
    names_for,
)

MAX_INDICATORS = 60

_FURTHER_ROLES = (
    *("expected_rate", "adjusted_rate", "age", "standard"),
    *("outcome", "score", "adjust", "risk", "cluster"),
)
# What an entry of `measures` may set. The rest is the report's, and the same for all.
OWN_NAMES = {
    *(*Source.model_fields, *Roles.model_fields, *_FURTHER_ROLES),
    *("indicator", "name", "group", "period", "note", "sum", "exclude", "keep", "rename"),
    *("size_trend", "design_effect", "borrow", "top", "suppress_below", "source"),
    *("round_counts", "complete", "min_complete", "peers"),
    *("benchmark", "target", "alert", "alarm", "overdispersion", "min_cases"),
}
_KINDS = ({"events"}, {"estimate"}, {"outcome", "score"})
_OF_A_KIND = {*Roles.model_fields, *_FURTHER_ROLES} - {"better"}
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


def validate(template: str | None, values: Mapping[str, Any]) -> Parameters:
    """Check raw values for a built-in template, or, with None, against the schema alone."""
    given = {name: value for name, value in values.items() if value is not None}
    allowed = names_for(template) if template else list(Parameters.model_fields)
    for name in given:
        if name in Parameters.model_fields and name not in allowed:
            takers = ", ".join(t for t in TEMPLATE_NAMES if name in names_for(t))
            raise InputError(f"{template} does not use '{name}'. It belongs to {takers}.")
        if name not in allowed:
            raise InputError(f"There is no parameter '{name}'.{did_you_mean(str(name), allowed)}")
    if template == QUARTILE_CERTAINTY:
        given.setdefault("level", 0.90)
    try:
        parameters = Parameters(**given)
    except ValidationError as error:
        raise InputError("\n".join(dict.fromkeys(map(_explain, error.errors())))) from None
    for name, measure in parameters.measures.items():
        _check_entry(template, f"measures.{name}", measure)
    if parameters.borrow and parameters.method == "published":
        raise InputError(
            "borrow needs method calibrated: none of the published methods borrows. Leave out "
            "one of the two."
        )
    if template == SCORECARD:
        _check_scorecard(parameters)
    if template in ONE_MEASURE:
        _check_one_measure(parameters)
    return parameters


def indicator_settings(scorecard: Parameters, name: str) -> Parameters:
    """One indicator's, as if it were the one measure of a report."""
    with naming(name):
        return validate(RANK_INTERVALS, _values_for(scorecard, name))


def _check_scorecard(parameters: Parameters) -> None:
    if not (parameters.indicator or parameters.measures):
        raise InputError(
            "A scorecard needs its indicators. For a long table, set indicator to the column that "
            "names them. For a wide one, list them under measures, each with its own columns."
        )
    check_count(len(parameters.measures))
    for name in parameters.measures:
        indicator_settings(parameters, name)


def _check_entry(template: str | None, place: str, measure: Measure) -> None:
    takers = {QUARTILE_CERTAINTY: {*Measure.model_fields}, SCORECARD: OWN_NAMES}
    allowed = takers.get(template or "", OWN_NAMES | {*Measure.model_fields})
    for name in (name for name in measure.given if name not in allowed):
        if name in ("expected_rate", "adjusted_rate"):
            problem = "a composite cannot use this. Give events with a column of expected counts."
        elif name in Measure.model_fields:
            problem = "this belongs to a composite index. A scorecard adds nothing up."
        elif template and name in names_for(template):
            problem = "this is the same for every measure, so set it at the top level."
        else:
            hint = did_you_mean(name, sorted(allowed))
            raise InputError(f"There is no parameter '{place}.{name}'.{hint}")
        raise InputError(f"{place}.{name}: {problem}")
    if template == QUARTILE_CERTAINTY:
        try:
            measure.check_roles()
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def require_filled(values: Mapping[str, Any], file_name: str) -> None:
    """A role left blank in a report file is an open question, so no guess may stand in for it."""
    given = {name for name, value in values.items() if value is not None}
    sizes, errors = {"trials", "exposure", "expected"}, {"se", "margin", "ci_low", "ci_high"}
    needed = {"unit", "names_from", "values_from"}
    if "estimate" in given:
        needed |= set() if given & (sizes | errors | {"events"}) else sizes | errors
    elif not given & {"outcome", "score"} and not ("events" in given and given & sizes):
        needed |= {"events", "estimate", "outcome", "score"}
        needed |= set() if given & sizes else sizes | errors
    if blank := [name for name in values if name in needed - given]:
        raise InputError(
            f"{file_name} leaves {' and '.join(blank)} blank. Fill in each with a column's name; "
            "init lists the candidates in the comment above it."
        )


def _check_one_measure(parameters: Parameters) -> None:
    parameters.check_roles()
    if parameters.adjust and not parameters.by_person:
        raise InputError("adjust needs one row per person: name the outcome or score column too.")
    if parameters.risk and (parameters.adjust or not parameters.outcome):
        raise InputError("risk needs one row per person, with outcome, and takes adjust's place.")
    if parameters.outcome and parameters.score:
        raise InputError("Give only one of outcome, which is yes or no, and score, a number.")
    if parameters.by_person and parameters.names_from:
        raise InputError("names_from is for a table of units' figures, not one row per person.")
    if parameters.by_person and (parameters.events or parameters.estimate):
        role = "score" if parameters.score else "outcome"
        raise InputError(f"Give {role} for one row per person, or events or estimate: not both.")
    _check_ages(parameters)
    if parameters.expected_rate and parameters.adjusted_rate:
        raise InputError("Give only one of expected_rate and adjusted_rate.")
    shrunk_here = parameters.method == "calibrated" and not parameters.smoothed
    if parameters.size_trend == "yes" and not shrunk_here:
        raise InputError("size_trend needs method calibrated and estimates that are not smoothed.")
    if parameters.cluster and not parameters.by_person:
        raise InputError(
            "cluster needs one row per person: name the outcome or score column too. "
            "For a table of totals, give design_effect."
        )
    if parameters.cluster and parameters.design_effect:
        raise InputError("Give only one of cluster and design_effect.")
    _check_policy(parameters)


def _check_policy(parameters: Parameters) -> None:
    if parameters.alarm <= parameters.alert:
        raise InputError(f"alarm must be a higher level than alert, which is {parameters.alert:g}.")
    if parameters.benchmark and parameters.target is not None:
        raise InputError("Give only one of benchmark and target: units are compared with one line.")
    if parameters.benchmark and parameters.by_person:
        raise InputError(
            f"benchmark names a row, '{parameters.benchmark}', but each row here is a person. "
            "Leave it out to compare units with everyone in the file, or give a figure as target."
        )


def _check_ages(parameters: Parameters) -> None:
    if parameters.standard and not parameters.age:
        raise InputError("standard needs a row for each age group: set age to their column.")
    if not parameters.age:
        return
    if parameters.by_person:
        raise InputError("With one row per person, put the column of ages in adjust, not in age.")
    if not parameters.standard:
        raise InputError(
            "age needs a standard population: set standard to esp2013, us2000, who2000 or a "
            "column of weights. Rates on different standards cannot be compared."
        )
    if parameters.trials or parameters.expected or parameters.estimate:
        raise InputError(
            "A standardised rate is made from counts: give events, and each age group's "
            "population as exposure."
        )


def _explain(problem: Any) -> str:
    steps = [str(step) for step in problem["loc"]]
    place = ".".join(steps if steps[0] in ("measures", "covariates") else steps[:1])
    if problem["type"] == "extra_forbidden":
        return f"There is no parameter '{place}'.{did_you_mean(steps[-1], Covariate.model_fields)}"
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}"
    reason = problem["msg"].replace("Input should", "It should")
    if hasattr(problem["input"], "shape") and problem["input"].shape:  # which prints as a table
        return f"{place} cannot be this {type(problem['input']).__name__}. {reason}."
    return f"{place} cannot be {str(problem['input'])[:80]!r}. {reason}."


def check_count(indicators: int) -> None:
    if indicators > MAX_INDICATORS:
        raise InputError(
            f"A scorecard takes at most {MAX_INDICATORS} indicators, and this has {indicators:,}. "
            "List those that you want under measures."
        )


def _values_for(scorecard: Parameters, name: str) -> dict[str, Any]:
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
