"""The intermediate results behind each unit's trend."""

from dataclasses import replace

from reportkit.blocks import Block, Prose
from reportkit.present.audit.steps import by_unit
from reportkit.present.change_terms import change_terms
from reportkit.present.tables.columns import facts_table
from reportkit.ranks.change.periods import Panel
from reportkit.ranks.change.trends import UnitTrends
from reportkit.text.words import listed, number, significant


def trend_tests(panel: Panel, trends: UnitTrends | None) -> list[Block]:
    terms = change_terms(panel)
    if trends is None:
        return [Prose(paragraphs=terms.paragraphs("audit.no-trends"))]
    fitted, scatter, rows = trends.slopes, trends.slopes.scatter, trends.table[trends.judged]
    times = fitted.series.time - fitted.series.time[0]
    facts = {
        f"Times x, in {trends.step}s": listed((f"{time:.4g}" for time in times), 12),
        "Variance beyond chance, σ²": significant(scatter.variance),
        "The part of it that all share": significant(scatter.shared),
        "Correlation from one period to the next, ρ": number(scatter.persistence, 2),
    }
    values = {
        "Slope b": fitted.slope,
        "U": fitted.flat.pull,
        "V": fitted.flat.variance,
        "Widening f": fitted.widening,
        "z": fitted.z(fitted.flat),
        "Degrees of freedom": fitted.df,
        "p": rows["p_value"],
    }
    return [
        facts_table(terms.say("audit.scatter-about-lines"), facts),
        by_unit(
            replace(terms, names=rows["name"].tolist()), terms.say("audit.trend-tests"), values
        ),
    ]
