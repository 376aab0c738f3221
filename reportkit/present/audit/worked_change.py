"""One unit followed from the file to its change, with arithmetic that a reviewer can repeat."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from reportkit.blocks import Table
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present.audit.arithmetic import (
    decimals_to_divide,
    given_error,
    operand,
    own_formulas,
)
from reportkit.present.audit.steps import plain
from reportkit.present.audit.worked_evidence import GIVEN, behind_the_figure
from reportkit.present.tables.columns import facts_table, with_interval
from reportkit.present.tables.league_table import outside_interval, ranks_column
from reportkit.present.terms import biggest_mover, change_terms, focus_positions
from reportkit.ranks.change.result import RankChange, own_z
from reportkit.stats.chance import Figures, difference
from reportkit.stats.families import POISSON, Observations
from reportkit.stats.own import offset_of, own_estimates
from reportkit.text.words import chance, decimals_for, number

Steps = Iterator[tuple[str, str]]


def one_change(result: RankChange) -> Table:
    """Return the arithmetic for the first unit in focus, or the one that moved furthest."""
    panel, naive, terms = result.panel, result.naive, change_terms(result.panel)
    unit = int(next(iter(focus_positions(result)), biggest_mover(result)))
    ranks = result.table[result.table["unit"] == result.changes["unit"].iloc[unit]]
    ranks = ranks.set_index("period").loc[list(panel.compared)]
    places = ranks_column("", ranks).cells
    steps: dict[str, str] = {}
    for side, period in enumerate(panel.compared):
        figures = (naive.earlier, naive.later)[side]
        own = dict(_in_one_period(result, panel.paired[side, unit], figures, unit))
        own[f"rank of {ranks['units_ranked'].iloc[side]:,}, and its interval"] = places[side]
        steps |= {f"{period}: {step}": working for step, working in own.items()}
    if naive.shown[unit]:
        steps |= dict(_own_change(result, unit))
        steps |= dict(_own_evidence(result, unit) if result.model else _as_published(result, unit))
    steps |= dict(_true_change(result, unit))
    caption, *notes = terms.paragraphs(
        "audit.one-change",
        unit=unit,
        shown=naive.shown[unit],
        padded=_is_padded(naive.pair.take(np.array([unit])).stacked),
        modelled=result.model is not None,
        regression=result.evidence.adjustment is not None,
        by_expected=result.evidence.adjusted,
        outside=outside_interval(ranks, "rank").any(),
    )
    return facts_table(caption, steps, notes)


def _is_padded(rows: Observations) -> bool:
    fewest = np.minimum(rows.y, rows.size - rows.y) if rows.family.is_bounded else rows.y
    return rows.family.is_count and bool((fewest < 0.5).any())


def _in_one_period(result: RankChange, row: int, figures: Figures, unit: int) -> Steps:
    evidence, terms = result.evidence, change_terms(result.panel)
    if np.isnan(evidence.compared.iloc[row]):
        yield "from the file", terms.hidden
        return
    times, given = terms.display.multiplier, evidence.units.iloc[row].filter(GIVEN).dropna()
    level, variance = figures.link.mean[unit], figures.link.variance[unit]
    from_file = "; ".join(f"{name} {operand(value)}" for name, value in given.items())
    steps = [(step[0].lower() + step[1:], how) for step, how in behind_the_figure(evidence, row)]
    yield from steps or [("from the file", from_file)]
    figure = times * figures.value[unit]
    yield f"own figure x{terms.display.units}", _own_figure(evidence, row, figure) + plain(figure)
    if (effect := evidence.design_effect[row]) != 1:
        yield "design effect", operand(effect)
    for_level, for_variance = own_formulas(evidence, row)
    if not evidence.family.is_count and not steps:
        formula, error = given_error(evidence.measure, row, evidence.scale)
        if np.isclose(effect * error**2, variance, 1e-6, 0):  # an error of zero is replaced
            for_variance = (
                f"({formula})² × {operand(effect)} = " if effect != 1 else f"({formula})² = "
            )
    shown = number(level, decimals_for([variance**0.5]) + 1)
    yield f"own level θ̂, on the {evidence.scale.name} scale", for_level + shown
    yield "its variance s²", for_variance + plain(variance)
    error = times * figures.variance[unit] ** 0.5
    slope = _slope(evidence, level, times) or operand(error / variance**0.5)
    yield "error of x, slope × s", f"{slope} × √{operand(variance)} = {plain(error)}"


def _own_figure(evidence: Likelihood, row: int, figure: float) -> str:
    """The formula and its equals sign, where the figure is a multiple of one count over another."""
    counts = evidence.figures.iloc[row]
    if evidence.adjustment or not evidence.size_role or not counts.get("events"):
        return ""
    if evidence.measure.standard:
        return ""
    size = counts["expected" if evidence.adjusted else evidence.size_role]
    factor = figure * size / counts["events"]
    return f"{operand(factor)} × {operand(counts['events'])} / {operand(size)} = "


def _slope(evidence: Likelihood, level: float, times: float) -> str:
    """How fast the figure rises with the level. An average over people has no short formula."""
    if evidence.adjustment:
        return ""
    scale = evidence.scale
    x = times * float(scale.back(np.array(level)))
    if scale.name in ("log-odds", "arcsine-root"):
        whole = times * float(scale.back(np.array(np.inf)))
        product = f"{operand(x)} × {operand(whole - x)}"
        return f"{product} / {operand(whole)}" if scale.name == "log-odds" else f"2 × √({product})"
    slopes = {"log": operand(x), "square-root": f"2 × √{operand(times * x)}"}
    return slopes.get(scale.name, "")


def _own_change(result: RankChange, unit: int) -> Steps:
    naive, row = result.naive, result.changes.iloc[unit]
    times, sides = change_terms(result.panel).display.multiplier, (naive.earlier, naive.later)
    gap, error = times * naive.change[unit], times * naive.error[unit]
    decimals = decimals_to_divide(gap, error)
    for_gap = for_error = ""
    if np.allclose(difference(*sides), (naive.change, naive.error)):  # or the notebook has its own
        first, second = (operand(times * side.value[unit], decimals) for side in sides)
        errors = (f"{operand(times * side.variance[unit] ** 0.5)}²" for side in sides)
        for_gap, for_error = f"{second} − {first} = ", f"√({' + '.join(errors)}) = "
    yield "Difference d", for_gap + number(gap, decimals)
    yield "Its error", for_error + plain(error)
    yield "z", f"{operand(gap, decimals)} / {operand(error)} = {number(gap / error, 3)}"
    reach = ndtri((1 + result.settings.level) / 2)
    verdict = "significant" if row["significant"] else "not significant"
    yield f"Taken alone, against ±{number(reach, 3)}", verdict
    if naive.rankable:
        ranks = f"{row['observed_rank_earlier']:,} − {row['observed_rank_later']:,}"
        gained = number(row["observed_places_gained"])
        yield "Apparent places gained, among those compared", f"{ranks} = {gained}"


def _as_published(result: RankChange, unit: int) -> Steps:
    naive, times = result.naive, change_terms(result.panel).display.multiplier
    gap, error = times * naive.change[unit], times * naive.error[unit]
    reach, decimals = ndtri((1 + result.settings.level) / 2), decimals_for([error]) + 1
    for limit, sign, side in (("Lower limit", "−", -1), ("Upper limit", "+", 1)):
        formula = f"{operand(gap, decimals + 2)} {sign} {operand(reach)} × {operand(error)}"
        yield limit, f"{formula} = {number(gap + side * reach * error, decimals)}"
    better = number(gap / error if naive.higher_is_better else -gap / error, 3)
    improved = number(result.changes["p_improved"].iloc[unit], 3)
    yield "Normal probability of z, positive for better", f"Φ({better}) = {improved}"


def _own_evidence(result: RankChange, unit: int) -> Steps:
    naive, model = result.naive, result.model
    assert model
    own, pair = naive.pair.own_change, naive.pair.take(np.array([unit])).stacked
    apart, together = own_estimates(pair).mean, own_estimates(pair, np.zeros(2, int)).mean
    gain = np.sum(pair.log_likelihood(apart) - pair.log_likelihood(together[[0, 0]]))
    decimals = decimals_for([own.variance[unit] ** 0.5]) + 2
    levels = f"{operand(apart[1], decimals)} − {operand(apart[0], decimals)}"
    yield "Own change in level", f"{levels} = {number(own.mean[unit], decimals)}"
    yield "One level for both periods", number(together[0], decimals)
    formula = _log_ratio(pair, apart, together[0])
    yield "Log likelihood ratio", f"{formula} = {number(gain, decimals_for([max(gain, 1)]) + 1)}"
    root, shared = own_z(naive, model)[unit], ""
    if model.shared_sd:
        shared = f" / (1 + {operand(model.shared_sd)}² / {operand(own.variance[unit])})"
    formula = f"{'−' if root < 0 else '+'}√(2 × {operand(max(round(gain, 9), 0))}{shared})"
    yield "Own evidence r, positive for better", f"{formula} = {number(root, 2)}"
    thirds = ", ".join(map(chance, model.evidence.level_chances[unit]))
    yield "Chance of a low, a middle and a high level", thirds
    yield "Size", ("small", "middling", "large")[model.evidence.size_class[unit]]


def _log_ratio(pair: Observations, apart: np.ndarray, together: float) -> str:
    """The two periods' log likelihood at their own levels, less that at one level for both."""
    if not pair.family.is_count:
        variances = " + ".join(map(operand, pair.size))
        return f"{operand(apart[1] - apart[0])}² / (2 × ({variances}))"
    terms = []
    for y, n, offset, level in zip(pair.y, pair.size, offset_of(pair), apart, strict=True):
        levels = np.array([level, together]) + offset
        own, common = map(operand, n * pair.family.inverse_link(levels))
        terms.append(f"{operand(y)} × log({own} / {common})")
        if pair.family is POISSON:
            terms.append(f"{common} − {own}")
        else:
            own, common = map(operand, n * pair.family.inverse_link(-levels))
            terms.append(f"{operand(n - y)} × log({own} / {common})")
    return " + ".join(terms)


def _true_change(result: RankChange, unit: int) -> Steps:
    row, display = result.changes.iloc[unit], change_terms(result.panel).display
    change, gained = (
        row[[name, f"{name}_low", f"{name}_high"]] for name in ("change", "places_gained")
    )
    yield "True change, and its interval", with_interval(display.signed, *change)
    yield "Verdict", row["verdict"]
    yield "Chance that it improved", chance(row["p_improved"])
    yield "Chance that it beat the median change", chance(row["p_beat_trend"])
    yield "True places gained: median and interval", with_interval(number, *gained)
