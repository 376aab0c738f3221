"""One unit followed through the whole calculation, with its own numbers."""

import numpy as np

from reportkit.blocks import Block, Table
from reportkit.likelihoods.indicator import Indicator
from reportkit.present.audit.steps import example_unit
from reportkit.present.audit.worked import one_unit
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.terms import display_of, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import capital, number, significant

DRAWS_SHOWN = 3
NOT_SHOWN = "a small count, not shown"


def one_score(ranking: IndexRanking) -> list[Block]:
    unit = example_unit(ranking)
    by_age = [_by_age(ranking, i, unit) for i in ranking.indicators if i.table.ages]
    return [*by_age, _measures(ranking, unit), _draws(ranking, unit), one_unit(ranking)]


def _is_hidden(ranking: IndexRanking, indicator: Indicator, row: np.intp) -> bool:
    """A count that was thinned to a few is not the real one, but would be read as that."""
    rows, table = indicator.measure.observations, indicator.table
    if rows.censored[row] or table.rows["withheld"].iloc[int(row)]:
        return True
    few = rows.y[row] < table.fewest_shown or 0 < rows.y[row] < ranking.settings.small_count_rule
    return bool(few) and table.shape != "estimate"


def _given(ranking: IndexRanking, indicator: Indicator, row: np.intp) -> str:
    """What the model was told of one row. A count that may not be shown never appears."""
    rows, table = indicator.measure.observations, indicator.table
    if _is_hidden(ranking, indicator, row):
        return NOT_SHOWN
    if table.shape == "estimate":
        given = table.rows.iloc[int(row)]
        error = (
            f"SE {given['se']:,.5g}"
            if "se" in given
            else f"{given['ci_low']:,.5g} to {given['ci_high']:,.5g}"
        )
        text = f"{given['estimate']:,.5g} ({error})"
        if indicator.family == "binomial":
            return f"{text}; effective n = {number(rows.size[row])}"
        return f"{text}; error {significant(rows.size[row] ** 0.5)} on the model's scale"
    size = number(rows.size[row], 0 if rows.size[row] >= 100 or rows.size[row] % 1 == 0 else 2)
    return f"{number(rows.y[row])} {'of' if indicator.family == 'binomial' else 'over'} {size}"


def _by_age(ranking: IndexRanking, indicator: Indicator, unit: int) -> Table:
    measure, ages = indicator.measure, indicator.table.ages
    assert measure.stratum is not None and measure.stratum_weights is not None
    given, adds = ["no row"] * len(ages), np.full(len(ages), np.nan)
    for row in np.flatnonzero(measure.unit == unit):
        age, rows = measure.stratum[row], measure.observations
        given[age] = _given(ranking, indicator, row)
        if not _is_hidden(ranking, indicator, row):
            adds[age] = measure.stratum_weights[age] * rows.y[row] / rows.size[row]
    display = display_of(indicator)
    return Table(
        caption=f"{terms_of(ranking).names[unit]}: raw {indicator.label}, by age",
        columns=[
            text_column("Age", (capital(age.label) for age in ages), names_row=True),
            text_column("Deaths over exposure", given, numeric=True),
            number_column("Weight", measure.stratum_weights, "{:.3f}".format),
            number_column(
                f"Adds{display.units}", adds * indicator.multiplier, display.cell, "hidden"
            ),
        ],
        notes=["In the raw total, a suppressed count stands at the middle of its range."]
        * bool(indicator.hidden[unit]),
    )


def _measures(ranking: IndexRanking, unit: int) -> Table:
    rows, values = [], ranking.index.values
    for index, indicator in enumerate(ranking.indicators):
        display, own = display_of(indicator), np.flatnonzero(indicator.measure.unit == unit)
        if not (share := ranking.shares[index, unit]):
            rows.append((display.heading, "it does not apply", "none", "none", "0"))
            continue
        given = "by age, above"
        if not indicator.table.ages:
            given = "".join(_given(ranking, indicator, row) for row in own)
        raw, z = indicator.observed[unit], ranking.index.z[index, unit]
        mean, low, high = (
            display.cell(indicator.multiplier * end[index, unit])
            for end in (values.mean, values.low, values.high)
        )
        rows.append(
            (
                display.heading,
                given or (NOT_SHOWN if indicator.hidden[unit] else "nothing"),
                display.cell(raw) if np.isfinite(raw) else "none",
                f"{mean} ({low} to {high})",
                f"{number(z, 3)} × {share:.3g} = {number(z * share, 3)}",
            )
        )
    labels = ("Measure", "From the file", "Raw", "The model's estimate", "Mean z × weight")
    return Table(
        caption=f"{terms_of(ranking).names[unit]}: from the file to its score",
        columns=[
            text_column(label, cells, names_row=at == 0, numeric=at > 1)
            for at, (label, cells) in enumerate(zip(labels, zip(*rows, strict=True), strict=True))
        ],
        notes=[
            f"The last column adds up to its score, {number(ranking.index.score.mean[unit], 3)}."
        ],
    )


def _draws(ranking: IndexRanking, unit: int) -> Table:
    draws = ranking.posterior.tables(DRAWS_SHOWN)
    columns = []
    for draw in range(DRAWS_SHOWN):
        cells = []
        for index, indicator in enumerate(ranking.indicators):
            if not (applies := ranking.applies[index])[unit]:
                cells.append("does not apply")
                continue
            values, cell = (
                indicator.multiplier * draws.values[index, draw],
                display_of(indicator).cell,
            )
            own, mean = cell(values[unit]), cell(values[applies].mean())
            gap = f"{own} − {mean}" if indicator.measure.higher_is_better else f"{mean} − {own}"
            z = number(draws.z[index, draw, unit], 2)
            cells.append(
                f"({gap}) / {cell(values[applies].std(ddof=int(applies.sum() > 1)))} = {z}"
            )
        scores = draws.score[draw]
        cells += [number(scores[unit], 3), number(1 + np.sum(scores > scores[unit]))]
        columns.append(text_column(f"Draw {draw + 1}", cells, numeric=True))
    steps = [*(f"z of {i.label}" for i in ranking.indicators), "Weighted sum", "Rank in this draw"]
    return Table(
        caption=f"{terms_of(ranking).names[unit]} in {DRAWS_SHOWN} plausible tables",
        columns=[text_column("Step", steps, names_row=True), *columns],
        notes=["Each z uses that draw's own mean and standard deviation, before rounding."],
    )
