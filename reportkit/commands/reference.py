"""The schema in words. `python -m reportkit.commands.reference` prints docs/parameters.md."""

from collections.abc import Iterable, Mapping

from pydantic.fields import FieldInfo

from reportkit.parameters import (
    EXPECTED_RANK,
    QUARTILE_CERTAINTY,
    RANK_CHANGE,
    RANK_INTERVALS,
    SCORECARD,
    TEMPLATE_NAMES,
    Covariate,
    Measure,
    Parameters,
    Roles,
    Source,
    names_for,
    validate,
)
from reportkit.parameters.validation import OWN_NAMES
from reportkit.publish.edition.imprint import IMPRINT_NAMES

PURPOSES = {
    EXPECTED_RANK: "A league table that allows for chance, and how far the units can be ranked.",
    RANK_INTERVALS: "The range of ranks that each unit could hold, and who is really an outlier.",
    RANK_CHANGE: "Whether units really moved between two periods.",
    QUARTILE_CERTAINTY: "An index of several measures, and how sure each unit's quartile is.",
    SCORECARD: "Several indicators side by side, against a benchmark, with no overall rank.",
}

_INTRODUCTION = """\
# Parameters

<!-- Made from the schema: python -m reportkit.commands.reference > docs/parameters.md -->

Set a parameter with `-p NAME VALUE`, as a line of a report file, or as a keyword of
`reportkit.run()`. All are checked before anything runs. `reportkit templates TEMPLATE` lists
those that one template takes.

Give a column by its name, or by its position, as `#5`, where names repeat. On the command line,
separate the values of a list with commas; a value that is a column's whole name is never split.
"""


def topics() -> dict[str, list[str]]:
    """Every parameter, under a heading."""
    rows = [*Source.model_fields, "name", "group", "period", "note", "sum", "exclude", "keep"]
    rows += ["shapes", "indicator", "measures"]
    measure = [*Roles.model_fields, "expected_rate", "adjusted_rate", "outcome", "adjust", "risk"]
    measure += ["score", "age", "standard"]
    report = ["focus", "order", "noun", *IMPRINT_NAMES]
    policy = ["benchmark", "target", "alert", "alarm", "overdispersion", "min_cases", "show_ranks"]
    rest = [
        name for name in Parameters.model_fields if name not in (*rows, *measure, *report, *policy)
    ]
    composite = [name for name in rest if _takers(name) == [QUARTILE_CERTAINTY]]
    return {
        "The table and its units": rows,
        "What is measured": measure,
        "A composite index": composite,
        "The method": [name for name in rest if name not in composite],
        "The outlier policy": policy,
        "The report": report,
    }


def default_of(name: str, field: FieldInfo, template: str | None = None) -> str:
    """As a user would type it. Empty if there is none."""
    value = field.default
    if template == QUARTILE_CERTAINTY:  # it has some defaults of its own
        value = getattr(validate(template, {}), name)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value in (None, (), {}) else str(value)


def reference_page() -> str:
    sections = [_INTRODUCTION]
    for topic, names in topics().items():
        rows = ([*_row(name, Parameters.model_fields[name]), _takers_text(name)] for name in names)
        sections.append(
            f"## {topic}\n\n{_table(['Name', 'Meaning', 'Default', 'Templates'], rows)}"
        )
    shared = {**Source.model_fields, **Roles.model_fields}
    own = {name: field for name, field in Measure.model_fields.items() if name not in shared}
    takes = (
        f"Each takes {_quoted(shared)} as above. In a scorecard it also takes "
        f"{_quoted(sorted(OWN_NAMES - {*shared}))}. In an index it takes these."
    )
    sections.append(f"## An entry of `measures`\n\n{takes}\n\n{_fields(own)}")
    sections.append(f"## An entry of `covariates`\n\n{_fields(Covariate.model_fields)}")
    return "\n".join(sections)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _takers(name: str) -> list[str]:
    return [template for template in TEMPLATE_NAMES if name in names_for(template)]


def _takers_text(name: str) -> str:
    others = [template for template in TEMPLATE_NAMES if template not in _takers(name)]
    if len(others) < 2:
        return "all" + "".join(f" but {template}" for template in others)
    return ", ".join(_takers(name))


def _row(name: str, field: FieldInfo) -> list[str]:
    default = default_of(name, field)
    return [f"`{name}`", str(field.description), default and f"`{default}`"]


def _fields(fields: Mapping[str, FieldInfo]) -> str:
    return _table(["Name", "Meaning", "Default"], (_row(*entry) for entry in fields.items()))


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


if __name__ == "__main__":
    print(reference_page(), end="")
