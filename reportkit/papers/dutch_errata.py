"""The Dutch paper's errata, each shown by computation."""

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Prose, Table
from reportkit.papers import dutch_ivf as paper
from reportkit.present.tables.columns import number_column, text_column
from reportkit.ranks.ranking import Ranking
from reportkit.text import paragraphs, say
from reportkit.text.words import number


def cycles() -> Prose:
    printed = paper.printed_table_1()
    wrong = paper.misprinted_cycles(printed).to_dict("index")
    others = len(printed) - len(wrong)
    return Prose(paragraphs=paragraphs("dutch.cycles", wrong=wrong, others=others))


def two_cells(ranking: Ranking) -> Prose:
    printed = paper.printed_table_2()
    cells = paper.misprinted_cells(printed, paper.pairs_with_intercept(ranking))
    items = [
        say("dutch.cell", row=r, column=c, shown=printed[c][r], partner=printed[r][c])
        for r, c in cells
    ]
    return Prose(paragraphs=items, style="list")


def variance(ranking: Ranking) -> list[Block]:
    described, variant = paper.pairs_as_described(ranking), paper.pairs_with_intercept(ranking)
    printed = paper.printed_table_2()
    mended = paper.corrected(printed, paper.misprinted_cells(printed, variant))
    versions = {
        "Posterior variances, as described": described,
        "With the mean's uncertainty added": variant,
    }
    gaps = [(mended - ours).abs().stack().dropna().to_numpy() for ours in versions.values()]
    caption, *notes = paragraphs("dutch.variances", cells=len(gaps[0]))
    fit = Table(
        caption=caption,
        columns=[
            text_column("Variance", versions, names_row=True),
            number_column(
                "Cells within half a point", [np.sum(gap <= 0.5) for gap in gaps], number
            ),
            number_column(
                "Largest gap, in points", [gap.max() for gap in gaps], lambda x: number(x, 1)
            ),
        ],
        notes=notes,
    )
    tables = {"printed": printed, "variant": variant, "described": described}
    example = say("dutch.example", **{name: pairs["A"]["D"] for name, pairs in tables.items()})
    return [fit, Prose(paragraphs=[example]), _table_2(printed, described)]


def _table_2(printed: pd.DataFrame, ours: pd.DataFrame) -> Table:
    def cells(column: str) -> list[str]:
        both = np.column_stack([printed[column], ours[column]]).ravel()
        return ["–" if np.isnan(value) else f"{value:.0f}" for value in both]

    rows = [f"{clinic}, {whose}" for clinic in printed.index for whose in ("printed", "ours")]
    caption, *notes = paragraphs("dutch.pairs")
    return Table(
        caption=caption,
        columns=[
            text_column("Clinic", rows, names_row=True),
            *(text_column(column, cells(column), numeric=True) for column in printed.columns),
        ],
        notes=notes,
    )


def mirrored_column(ranking: Ranking) -> list[Block]:
    printed, pairs = paper.printed_table_1(), paper.printed_table_2()
    variant = paper.pairs_with_intercept(ranking)
    from_pairs = paper.expected_ranks(
        paper.corrected(pairs, paper.misprinted_cells(pairs, variant))
    )
    as_printed, mirror = (
        printed["expected_rank_as_printed"],
        paper.mirrored(paper.expected_ranks(variant)),
    )
    ours, units = ranking.table.set_index("unit"), len(printed)
    text = say(
        "dutch.mirror",
        units=units,
        gap=(from_pairs - as_printed).abs().max(),
        mirrored_gap=(mirror - as_printed).abs().max(),
    )
    columns = {
        "Printed ER": (as_printed, 1),
        "From Table 2": (from_pairs, 2),
        "Mirrored and sorted": (mirror, 2),
        "Our ER": (ours["expected_rank"], 2),
        "Printed PCER": (printed["pcer_as_printed"], 0),
        "Our PCER": (ours["pcer"], 0),
    }
    caption, *notes = paragraphs("dutch.expected-ranks")
    table = Table(
        caption=caption,
        columns=[
            text_column("Clinic", printed.index, names_row=True),
            *(
                number_column(label, values, f"{{:.{d}f}}".format)
                for label, (values, d) in columns.items()
            ),
        ],
        notes=notes,
    )
    return [Prose(paragraphs=[text]), table]
