"""The Dutch paper's errata, each shown by computation."""

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Prose, Table
from reportkit.papers import dutch_ivf as paper
from reportkit.present.tables.columns import number_column, text_column
from reportkit.ranks.ranking import Ranking
from reportkit.text.words import number


def cycles() -> Prose:
    printed = paper.printed_table_1()
    wrong = paper.misprinted_cycles(printed)
    sentences = [
        f"Clinic {clinic} is printed with {row['pregnancies']:.0f} pregnancies in "
        f"{row['cycles_as_printed']:.0f} cycles, which is {row['rate_from_counts']:.1f}%, beside a "
        f"rate of {row['rate_as_printed']:.1f}%. That rate needs {row['implied_cycles']:.0f} "
        "cycles."
        for clinic, row in wrong.iterrows()
    ]
    rest = (
        f"The other {len(printed) - len(wrong)} rates agree with their counts, so this looks like "
        "one misprinted digit. This report uses the corrected count."
    )
    return Prose(paragraphs=[" ".join([*sentences, rest])])


def two_cells(ranking: Ranking) -> Prose:
    printed = paper.printed_table_2()
    cells = paper.misprinted_cells(printed, paper.pairs_with_intercept(ranking))
    return Prose(
        paragraphs=[
            f"Row {row}, column {column} is printed as {(shown := printed[column][row]):.0f}% and "
            f"its partner as {(partner := printed[row][column]):.0f}%. They add to "
            f"{shown + partner:.0f}%; the partner implies {100 - partner:.0f}%."
            for row, column in cells
        ],
        style="list",
    )


def variance(ranking: Ranking) -> list[Block]:
    described, variant = paper.pairs_as_described(ranking), paper.pairs_with_intercept(ranking)
    printed = paper.printed_table_2()
    mended = paper.corrected(printed, paper.misprinted_cells(printed, variant))
    versions = {
        "Posterior variances, as described": described,
        "With the mean's uncertainty added": variant,
    }
    gaps = [(mended - ours).abs().stack().dropna().to_numpy() for ours in versions.values()]
    fit = Table(
        caption=(
            f"How closely two choices of variance give the {len(gaps[0])} cells of the paper's "
            "Table 2"
        ),
        columns=[
            text_column("Variance", versions, names_row=True),
            number_column(
                "Cells within half a point", [np.sum(gap <= 0.5) for gap in gaps], number
            ),
            number_column(
                "Largest gap, in points", [gap.max() for gap in gaps], lambda x: number(x, 1)
            ),
        ],
        notes=["After the two cells above are corrected."],
    )
    example = (
        f"The chance that A is worse than D is printed as {printed['A']['D']:.0f}%. It is "
        f"{variant['A']['D']:.1f}% with the mean's uncertainty and {described['A']['D']:.1f}% "
        "without it. The printed table therefore errs on the side of caution."
    )
    return [fit, Prose(paragraphs=[example]), _table_2(printed, described)]


def _table_2(printed: pd.DataFrame, ours: pd.DataFrame) -> Table:
    def cells(column: str) -> list[str]:
        both = np.column_stack([printed[column], ours[column]]).ravel()
        return ["–" if np.isnan(value) else f"{value:.0f}" for value in both]

    rows = [f"{clinic}, {whose}" for clinic in printed.index for whose in ("printed", "ours")]
    return Table(
        caption="The percentage chance that the column's clinic is worse than the row's",
        columns=[
            text_column("Clinic", rows, names_row=True),
            *(text_column(column, cells(column), numeric=True) for column in printed.columns),
        ],
        notes=["Ours follow the method as described. A dash stands where a clinic meets itself."],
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
    text = (
        "By the paper's own formula, a clinic's Expected Rank is one plus its column of Table 2. "
        f"Those sums are up to {(from_pairs - as_printed).abs().max():.2f} from the printed "
        f"Expected Ranks. But take each from {units + 1} and sort them, and all {units} agree "
        f"within {(mirror - as_printed).abs().max():.2f}. The column appears to have been computed "
        "with 1 as the worst, and then listed against the clinics from A down."
    )
    columns = {
        "Printed ER": (as_printed, 1),
        "From Table 2": (from_pairs, 2),
        "Mirrored and sorted": (mirror, 2),
        "Our ER": (ours["expected_rank"], 2),
        "Printed PCER": (printed["pcer_as_printed"], 0),
        "Our PCER": (ours["pcer"], 0),
    }
    table = Table(
        caption="The printed Expected Ranks, their mirror image, and ours",
        columns=[
            text_column("Clinic", printed.index, names_row=True),
            *(
                number_column(label, values, f"{{:.{d}f}}".format)
                for label, (values, d) in columns.items()
            ),
        ],
        notes=["The mirrored column starts from the unrounded chances that give Table 2."],
    )
    return [Prose(paragraphs=[text]), table]
