"""The intermediate results behind each unit's trend."""

from dataclasses import replace

import numpy as np

from reportkit.blocks import Block, Prose, Table
from reportkit.likelihoods.panel import Panel
from reportkit.present.audit.arithmetic import operand
from reportkit.present.audit.steps import by_unit, plain
from reportkit.present.change_terms import change_terms
from reportkit.present.tables.columns import (
    captioned_table,
    facts_table,
    number_column,
    text_column,
)
from reportkit.present.trend_summary import trend_terms
from reportkit.ranks.change.trends import UnitTrends
from reportkit.stats.own import offset_of
from reportkit.stats.slopes import POOLED_DF, TINY
from reportkit.text.words import decimals_for, listed, number, significant


def trend_tests(panel: Panel, trends: UnitTrends | None) -> list[Block]:
    """Worked through for the first unit in focus, or else the one with the smallest p."""
    terms = change_terms(panel)
    if trends is None:
        return [Prose(paragraphs=terms.paragraphs("audit.no-trends"))]
    fitted, scatter, rows = trends.slopes, trends.slopes.scatter, trends.table[trends.judged]
    in_focus = np.flatnonzero(rows["unit"].isin(panel.focus))
    unit = int(next(iter(in_focus), rows["p_value"].argmin()))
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
        _periods_of(trends, unit),
        _one_trend(trends, unit),
    ]


def _periods_of(trends: UnitTrends, unit: int) -> Table:
    """`unit` is a position among those judged."""
    series, flat, terms = trends.slopes.series, trends.slopes.flat, trend_terms(trends)
    present, data = series.present[unit], series.rows.take(series.unit == unit)
    time, information = series.time[present] - series.time[0], flat.information[unit, present]
    weight = 1 / (1 + trends.slopes.scatter.variance * information)
    middle, is_count = (
        np.average(time, weights=weight * information + TINY),
        data.family.is_count,
    )
    expected = data.family.inverse_link(flat.level[unit] + offset_of(data))
    values = {
        "x": time,
        "y": np.where(data.censored, np.nan, data.y),
        "Expected": expected * data.size if is_count else expected,
        "s": flat.score[unit, present],
        "I": information,
        "w": weight,
        "u": weight * (time - middle),
    }
    columns = [
        text_column("Period", np.array(trends.periods)[present].tolist(), names_row=True),
        *(number_column(label, cells, plain, terms.hidden) for label, cells in values.items()),
    ]
    rows = trends.rows.to_numpy()[trends.judged][unit, present]
    words = terms.paragraphs(
        "audit.trend-periods",
        name=trends.table["name"][trends.judged].iloc[unit],
        level_a=plain(flat.level[unit]),
        middle=plain(middle),
        counts=is_count,
        ranges=data.censored.any(),
        padded=(trends.panel.evidence.per_unit.y[rows] != data.y).any(),
    )
    return captioned_table(words, columns)


def _one_trend(trends: UnitTrends, unit: int) -> Table:
    fitted, terms, table = trends.slopes, trend_terms(trends), trends.table[trends.judged]
    flat, row, times = fitted.flat, table.iloc[unit], terms.display.multiplier
    pull, variance, chance = flat.pull[unit], flat.variance[unit], flat.chance[unit]
    squares, widening = fitted.squares[unit], fitted.widening[unit]
    own = (POOLED_DF + squares) / (POOLED_DF - 2 + row["periods"])
    place, alpha = int((table["p_value"] <= row["p_value"]).sum()), 1 - terms.settings.level
    decimals = decimals_for([times * (row["trend_high"] - row["trend_low"])]) + 1
    first, last = (operand(times * row[f"fitted_{end}"], decimals + 2) for end in ("first", "last"))
    between, trend = np.ptp(fitted.series.ends[:, unit]), number(times * row["trend"], decimals)
    steps = {
        "U, the sum of u × s": operand(pull),
        "V: the sum of u² × I, plus the scatter's part": (
            f"{operand(chance)} + {operand(variance - chance)} = {plain(variance)}"
        ),
        "Widening f, if it is over 1": (
            f"({POOLED_DF} + {operand(squares)}) / ({POOLED_DF - 2} + {row['periods']}) "
            f"= {number(own, 3)}"
        ),
        "z": (
            f"{operand(pull)} / √({operand(widening)} × {operand(variance)}) "
            f"= {number(fitted.z(flat)[unit], 3)}"
        ),
        "Degrees of freedom of t": plain(fitted.df[unit]),
        "p": significant(row["p_value"]),
        "Its bound, by its place among all the p": (
            f"{operand(alpha)} × {place} / {len(table)} = {significant(alpha * place / len(table))}"
        ),
        "Slope b": plain(fitted.slope[unit]),
        f"Trend a {trends.step}, from the ends of its line": (
            f"({last} − {first}) / {operand(between)} = {trend}"
        ),
        "Verdict": row["verdict"],
    }
    caption, *notes = terms.paragraphs("audit.one-trend", name=row["name"])
    return facts_table(caption, steps, notes)
