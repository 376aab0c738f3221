"""The slips in the Dutch paper, each with its evidence."""

from itertools import permutations

import numpy as np

from reportkit.blocks import Block, Prose, Table
from reportkit.papers.dutch_ivf import (
    Pairs,
    expected_ranks_from,
    misprinted_cycles,
    printed_table_1,
)
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    row_columns,
    text_column,
)
from reportkit.ranks.ranking import Ranking
from reportkit.text import paragraphs, say
from reportkit.text.words import number


def cycles() -> Prose:
    printed = printed_table_1()
    wrong = misprinted_cycles(printed).to_dict("index")
    others = len(printed) - len(wrong)
    return Prose(paragraphs=paragraphs("dutch.cycles", wrong=wrong, others=others))


def two_cells(ranking: Ranking) -> Prose:
    """Return the cells of Table 2 that disagree with their partners."""
    pairs = Pairs(ranking)
    items = [
        say("dutch.cell", row=r, column=c, shown=pairs.printed[c][r], partner=pairs.printed[r][c])
        for r, c in permutations(pairs.printed.index, 2)
        if pairs.misprinted[c][r]
    ]
    return Prose(paragraphs=items, style="list")


def variance(ranking: Ranking) -> list[Block]:
    """Return which variances give Table 2, and that table beside ours."""
    pairs = Pairs(ranking)
    tables = {"printed": pairs.printed, "variant": pairs.variant, "described": pairs.described}
    versions = {
        "Posterior variances, as described": pairs.described,
        "With the mean's uncertainty added": pairs.variant,
    }
    gaps = np.array([(pairs.mended - ours).abs().stack().dropna() for ours in versions.values()])
    columns = [
        text_column("Variance", versions, names_row=True),
        number_column("Cells within half a point", np.sum(gaps <= 0.5, axis=1), number),
        number_column("Largest gap, in points", gaps.max(axis=1), lambda gap: number(gap, 1)),
    ]
    fit = captioned_table(paragraphs("dutch.variances", cells=len(gaps[0])), columns)
    example = say("dutch.example", **{name: table["A"]["D"] for name, table in tables.items()})
    return [fit, Prose(paragraphs=[example]), _table_2(pairs)]


def _table_2(pairs: Pairs) -> Table:
    rows = [
        [f"{clinic}, {whose}", *table.loc[clinic].map("{:.0f}".format, "ignore").fillna("–")]
        for clinic in pairs.printed.index
        for whose, table in (("printed", pairs.printed), ("ours", pairs.described))
    ]
    labels = ["Clinic", *pairs.printed.columns]
    columns = row_columns(labels, rows, numeric=range(1, len(labels)))
    return captioned_table(paragraphs("dutch.pairs"), columns)


def mirrored_column(ranking: Ranking) -> list[Block]:
    """Return Table 1's Expected Ranks, beside those that Table 2 gives counted from either end."""
    printed, pairs, ours = printed_table_1(), Pairs(ranking), ranking.table
    as_printed, from_pairs = printed["expected_rank_as_printed"], expected_ranks_from(pairs.mended)
    gap, mirrored_gap = ((ranks - as_printed).abs().max() for ranks in (from_pairs, pairs.mirrored))
    words = paragraphs("dutch.mirror", units=len(printed), gap=gap, mirrored_gap=mirrored_gap)
    columns = [
        text_column("Clinic", printed.index, names_row=True),
        number_column("Printed ER", as_printed, "{:.1f}".format),
        number_column("From Table 2", from_pairs, "{:.2f}".format),
        number_column("Mirrored and sorted", pairs.mirrored, "{:.2f}".format),
        number_column("Our ER", ours["expected_rank"], "{:.2f}".format),
        number_column("Printed PCER", printed["pcer_as_printed"], number),
        number_column("Our PCER", ours["pcer"], number),
    ]
    return [Prose(paragraphs=words), captioned_table(paragraphs("dutch.expected-ranks"), columns)]
