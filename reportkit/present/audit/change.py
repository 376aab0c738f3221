"""The intermediate results of a report on change, and of its trends."""

from dataclasses import replace

import numpy as np

from reportkit import text
from reportkit.blocks import Block, Prose, Table
from reportkit.likelihoods.panel import Panel
from reportkit.present import about
from reportkit.present.audit.steps import FAMILIES, by_unit, listing, moved_unit, operand, variables
from reportkit.present.tables.columns import facts_table, row_columns, with_interval
from reportkit.present.terms import change_terms, trend_terms
from reportkit.ranks.change.naive import Luck, Naive
from reportkit.ranks.change.result import REAL, own_z
from reportkit.ranks.change.standings import Standings, possible_successors
from reportkit.ranks.change.trends import UnitTrends
from reportkit.stats.change import ChangeModel
from reportkit.stats.own import offset_of
from reportkit.stats.slopes import TINY
from reportkit.text.words import chance, listed, number, significant


def lining_up(panel: Panel) -> list[Block]:
    """Return which units and periods are compared."""
    evidence, terms = panel.evidence, change_terms(panel)
    steps = terms.prose(
        "audit.lining-up",
        style="list",
        family=FAMILIES[evidence.family],
        scale=evidence.scale.name,
        compared=panel.compared,
        units=panel.paired.shape[1],
        small_counts=about.small_counts(evidence),
        dependence=about.dependence(evidence),
    )
    if not (pairs := possible_successors(panel).to_numpy().tolist()):
        return [steps]
    return [steps, terms.table("audit.successors", row_columns(["Left", "Joined later"], pairs))]


def fits(standings: Standings) -> Table:
    """Return the mixed model of each period."""
    models = standings.models.values()
    rows = [(m.centre, m.variance, m.noise, m.rankability, m.fit.iterations) for m in models]
    labels = ("Mean level μ", "τ²", "Median s²", "Rankability ρ", "Iterations")
    columns = dict(zip(labels, zip(*rows, strict=True), strict=True))
    return listing(text.paragraphs("audit.fits"), {"Period": standings.models, **columns})


def own_changes(naive: Naive) -> Table:
    """Return the first units' observed changes, with their errors."""
    table, terms = naive.table, change_terms(naive.panel)
    names = ["observed_earlier", "observed_later", "observed_change", "observed_change_se"]
    labels = [*naive.panel.compared, "Difference d", "Its error"]
    values = dict(zip(labels, table[names].to_numpy().T * terms.display.multiplier, strict=True))
    values["z"] = table["observed_change"] / table["observed_change_se"]
    caption = terms.paragraphs("audit.own-changes", scale="report's")
    return by_unit(terms, caption, values, [moved_unit(naive)])


def change_model(naive: Naive, model: ChangeModel | None) -> list[Block]:
    """Return what the model of change learnt."""
    terms = change_terms(naive.panel)
    if model is None:
        return [terms.prose("audit.no-change-model", smoothed=terms.settings.smoothed)]
    population, own = model.population, naive.pair.own_change
    spread = population.sd[population.at([0.5, 0.025, 0.975])]
    facts = {
        "Mean of true changes": significant(float(population.weight @ population.mean)),
        "SD of true changes: median (95% interval)": with_interval(significant, *spread),
        "Median error of an own change": significant(float(np.sqrt(np.median(own.variance)))),
        **{f"Weight on “{form}”": chance(weight) for form, weight in population.forms.items()},
    }
    if model.shared_sd:
        facts["Error that the case-mix coefficients add to all"] = significant(model.shared_sd)
    values = {
        "Own change": np.where(naive.shown, own.mean, np.nan),
        "Its error": np.where(naive.shown, own.variance**0.5, np.nan),
        "Own evidence r": own_z(naive, model),
    }
    caption = terms.paragraphs("audit.own-changes", scale=naive.panel.evidence.scale.name)
    own_changes = by_unit(terms, caption, values, [moved_unit(naive)])
    return [facts_table(terms.paragraphs("audit.true-changes"), facts), own_changes]


def scatter(luck: Luck | None) -> Block:
    """Return the movement between the two tables, beside that which chance gives."""
    if luck is None:
        return Prose(paragraphs=text.paragraphs("change.no-raw-table"))
    facts = {
        "Simulations": number(luck.replicates),
        "Q in these data": number(float(luck.seen.scatter), 1),
        "Average Q in the simulations": number(luck.simulated.scatter.mean(), 1),
        "p: the share with Q at least as large": significant(luck.p_value, 2),
    }
    return facts_table(text.paragraphs("audit.scatter", real=REAL), facts)


def trend_tests(panel: Panel, trends: UnitTrends | None) -> list[Block]:
    """Return the trend tests, worked through for the first unit in focus or with the smallest p."""
    terms = change_terms(panel)
    if trends is None:
        return [terms.prose("audit.no-trends")]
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
        "U": fitted.flat.slope_score,
        "V": fitted.flat.variance,
        "Widening f": fitted.widening,
        "z": fitted.z(fitted.flat),
        "Degrees of freedom": fitted.df,
        "p": rows["p_value"],
    }
    judged = replace(terms, names=rows["name"].tolist())
    return [
        facts_table(terms.paragraphs("audit.scatter-about-lines"), facts),
        by_unit(judged, terms.paragraphs("audit.trend-tests"), values, [unit]),
        _periods_of(trends, unit),
        *_one_trend(trends, unit),
    ]


def _periods_of(trends: UnitTrends, unit: int) -> Table:
    """`unit` is a position among those judged."""
    series, flat, terms = trends.slopes.series, trends.slopes.flat, trend_terms(trends)
    present, data = series.present[unit], series.rows.take(series.unit == unit)
    time, information = series.time[present] - series.time[0], flat.information[unit, present]
    weight = 1 / (1 + trends.slopes.scatter.variance * information)
    middle, is_count = np.average(time, weights=weight * information + TINY), data.family.is_count
    expected = data.family.inverse_link(flat.level[unit] + offset_of(data))
    values = {
        "Period": np.array(trends.periods)[present],
        "x": time,
        "y": np.where(data.censored, np.nan, data.y),
        "Expected": expected * data.size if is_count else expected,
        "s": flat.score[unit, present],
        "I": information,
        "w": weight,
        "u": weight * (time - middle),
    }
    rows = trends.rows.to_numpy()[trends.judged][unit, present]
    words = terms.paragraphs(
        "audit.trend-periods",
        name=trends.table["name"][trends.judged].iloc[unit],
        level_a=operand(flat.level[unit]),
        middle=operand(middle),
        counts=is_count,
        ranges=data.censored.any(),
        padded=(trends.panel.evidence.per_unit.y[rows] != data.y).any(),
    )
    return listing(words, values, terms.hidden)


def _one_trend(trends: UnitTrends, unit: int) -> list[Table]:
    fitted, terms, table = trends.slopes, trend_terms(trends), trends.table[trends.judged]
    flat, row = fitted.flat, table.iloc[unit]
    arrays = {"U": flat.slope_score, "V_by_chance": flat.sampling_variance, "V": flat.variance}
    arrays |= {"S": fitted.squares, "T": table["periods"].to_numpy(), "widening": fitted.widening}
    arrays |= {"z_of_trend": fitted.z(flat), "df": fitted.df, "b": fitted.slope}
    values = {name: each[unit] for name, each in arrays.items()}
    values["p_bound"] = (1 - terms.settings.level) * np.mean(table["p_value"] <= row["p_value"])
    values["time"] = np.ptp(fitted.series.ends[:, unit])
    values |= dict(row[["p_value", "fitted_first", "fitted_last", "verdict"]])
    values["trend_a_step"] = row["trend"]
    return variables(terms, terms.paragraphs("audit.one-trend", name=row["name"]), {"": values})
