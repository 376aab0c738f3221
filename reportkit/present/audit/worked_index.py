"""One unit followed from the file to its score, with arithmetic that a reviewer can repeat."""

import numpy as np

from reportkit.blocks import Block, Table
from reportkit.likelihoods.indicator import Indicator
from reportkit.likelihoods.scale import NATURAL
from reportkit.present.audit.arithmetic import decimals_to_divide, given_error, operand
from reportkit.present.audit.steps import example_unit, plain
from reportkit.present.audit.worked import one_unit
from reportkit.present.tables.columns import captioned_table, row_columns, with_interval
from reportkit.present.terms import display_of, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import capital, number

DRAWS_SHOWN = 3
NOT_SHOWN = "a small count, not shown"


def one_score(ranking: IndexRanking) -> list[Block]:
    """Return the arithmetic of one unit's index score."""
    unit = example_unit(ranking)
    by_age = [_by_age(ranking, i, unit) for i in ranking.indicators if i.table.ages]
    return [*by_age, _measures(ranking, unit), _draws(ranking, unit), one_unit(ranking)]


def _is_hidden(indicator: Indicator, row: int) -> bool:
    """A count that was thinned to a few is not the real one, but would be read as that."""
    rows, table = indicator.measure.observations, indicator.table
    if rows.censored[row] or table.rows["withheld"].iloc[row]:
        return True
    rule = indicator.evidence.settings.small_count_rule
    few = rows.y[row] < table.fewest_shown or 0 < rows.y[row] < rule
    return bool(few) and table.shape != "estimate"


def _given(indicator: Indicator, row: int) -> str:
    """What the model was told of one row. A count that may not be shown never appears."""
    rows, table = indicator.measure.observations, indicator.table
    if _is_hidden(indicator, row):
        return NOT_SHOWN
    if table.shape != "estimate":
        out_of = "of" if indicator.family == "binomial" else "over"
        return f"{operand(rows.y[row])} {out_of} {operand(rows.size[row])}"
    estimate, size = table.rows["estimate"].iloc[row], rows.size[row]
    formula, error = given_error(table, row, NATURAL)
    parts = [operand(estimate), f"s = {formula}"]
    if "se" not in table.rows:
        parts[1] += f" = {plain(error)}"
    if indicator.family == "binomial":
        rest = float(indicator.evidence.scale.back(np.array(np.inf))) - estimate
        # At either end of the scale, or with no error, a stand-in takes the formula's place.
        is_usual = error and np.isclose(estimate * rest / error**2, size)
        formula = f"{operand(estimate)} × {operand(rest)} / {operand(error)}² = "
        parts.append(f"effective n = {formula if is_usual else ''}{plain(size)}")
    elif indicator.family == "lognormal":
        formula = f"{operand(error)} / {operand(estimate)} = " if error else ""
        parts.append(f"error of its log = {formula}{plain(size**0.5)}")
    return "; ".join(parts)


def _rate(indicator: Indicator, row: int, weight: float = 1) -> str:
    """A count that may be shown, as a figure on the report's scale."""
    y, size = indicator.measure.observations.y[row], indicator.measure.observations.size[row]
    factors = (operand(x) for x in (indicator.multiplier, weight) if x != 1)
    decimals = display_of(indicator).decimals + 1  # so that the age groups add up
    figure = number(indicator.multiplier * weight * y / size, decimals)
    return f"{' × '.join([*factors, operand(y)])} / {operand(size)} = {figure}"


def _by_age(ranking: IndexRanking, indicator: Indicator, unit: int) -> Table:
    measure, weights, rows = indicator.measure, indicator.measure.stratum_weights, []
    assert measure.stratum is not None and weights is not None
    own = {measure.stratum[row]: int(row) for row in np.flatnonzero(measure.unit == unit)}
    for at, age in enumerate(indicator.table.ages):
        given, adds = "no row", "none"
        if (row := own.get(at)) is not None:
            given = _given(indicator, row)
            adds = "hidden" if _is_hidden(indicator, row) else _rate(indicator, row, weights[at])
        rows.append((capital(age.label), given, operand(weights[at]), adds))
    labels = ("Age", "Deaths over exposure", "Weight", f"Adds{display_of(indicator).units}")
    passage = terms_of(ranking).paragraphs(
        "audit.by-age", unit=unit, measure=indicator.label, ranges=indicator.hidden[unit]
    )
    return captioned_table(passage, row_columns(labels, rows, numeric=(1, 2, 3)))


def _own(indicator: Indicator, unit: int) -> tuple[str, str]:
    """What the file gives of one measure, and the figure that makes."""
    rows, observed = np.flatnonzero(indicator.measure.unit == unit), indicator.observed[unit]
    figure = display_of(indicator).cell(observed) if np.isfinite(observed) else "none"
    if indicator.table.ages:
        return "by age, above", figure
    if not len(rows):
        return NOT_SHOWN if indicator.hidden[unit] else "nothing", figure
    row = int(rows[0])
    is_count = indicator.table.shape != "estimate" and not _is_hidden(indicator, row)
    return _given(indicator, row), _rate(indicator, row) if is_count else figure


def _measures(ranking: IndexRanking, unit: int) -> Table:
    rows, values = [], ranking.index.values
    for index, indicator in enumerate(ranking.indicators):
        display, z = display_of(indicator), ranking.index.z[index, unit]
        if not (share := ranking.shares[index, unit]):
            rows.append((display.heading, "it does not apply", "none", "none", "0"))
            continue
        ends = (values.mean, values.low, values.high)
        estimate = with_interval(
            display.cell, *(indicator.multiplier * e[index, unit] for e in ends)
        )
        term = f"{operand(z, 4)} × {operand(share)} = {number(z * share, 4)}"
        rows.append((display.heading, *_own(indicator, unit), estimate, term))
    labels = ("Measure", "From the file", "Own figure", "The model's estimate", "Mean z × weight")
    passage = terms_of(ranking).paragraphs(
        "audit.to-score",
        unit=unit,
        score=ranking.index.score.mean[unit],
        as_weighted=ranking.posterior.as_weighted,
    )
    return captioned_table(passage, row_columns(labels, rows, numeric=(3,)))


def _draws(ranking: IndexRanking, unit: int) -> Table:
    draws, rows = ranking.posterior.tables(DRAWS_SHOWN), []
    for index, indicator in enumerate(ranking.indicators):
        if (applies := ranking.applies[index])[unit]:
            values = indicator.multiplier * draws.values[index].astype(float)
            drawn = zip(values, draws.z[index, :, unit], strict=True)
            cells = [_z_score(indicator, each[unit], each[applies], z) for each, z in drawn]
            rows.append([f"z of {indicator.label}", operand(ranking.shares[index, unit]), *cells])
    scores, as_weighted = draws.score[:, unit], ranking.posterior.as_weighted
    rows.append(["Score", "n/a", *(number(score, 3) for score in scores)])
    ranks = 1 + np.sum(draws.score > scores[:, None], axis=1)
    rows.append(["Rank in this draw", "n/a", *map(number, ranks)])
    labels = ["Step", "Weight", *(f"Draw {draw + 1}" for draw in range(DRAWS_SHOWN))]
    passage = terms_of(ranking).paragraphs(
        "audit.in-draws", unit=unit, draws=DRAWS_SHOWN, as_weighted=as_weighted
    )
    return captioned_table(passage, row_columns(labels, rows, numeric=(1,)))


def _z_score(indicator: Indicator, own: float, everyone: np.ndarray, z: float) -> str:
    if not np.ptp(everyone):
        return number(z, 3)
    mean, spread = everyone.mean(), everyone.std(ddof=1)
    first, second = (own, mean) if indicator.measure.higher_is_better else (mean, own)
    decimals = decimals_to_divide(own - mean, spread)
    gap = f"{operand(first, decimals)} − {operand(second, decimals)}"
    return f"({gap}) / {operand(spread, decimals)} = {number(z, 3)}"
