"""The answers of the lesson `audit-a-table`, worded from what its checks find."""

from collections.abc import Sequence

import pandas as pd

from reportkit.present.exercises.exercise import Answer
from reportkit.present.lessons.widgets import answer
from reportkit.text.words import listed, number


def wrong_counts(found: pd.DataFrame) -> Answer:
    return answer(
        *(
            f"Clinic {clinic}: {row['pregnancies']:.0f} of {row['cycles_as_printed']:.0f} is "
            f"{row['rate_from_counts']:.1f}%, but {row['rate_as_printed']}% is printed. That rate "
            f"needs {row['implied_cycles']:.0f} cycles."
            for clinic, row in found.iterrows()
        ),
        "A slip in one digit is the simplest explanation, and the clinic's place in the table "
        "agrees with its printed rate. We use the corrected count from here on.",
    )


def wrong_cells(printed: pd.DataFrame, cells: Sequence[tuple[str, str]]) -> Answer:
    return answer(
        *(
            f"Row {row}, column {column} says {printed[column][row]:.0f}, and its partner says "
            f"{printed[row][column]:.0f}. It should be {100 - printed[row][column]:.0f}."
            for row, column in cells
        ),
        "The sum shows only that one of a pair is wrong. To tell which, look along its row, where "
        "the chances should rise fairly steadily, or fit the model again.",
    )


def wrong_sums(printed: pd.Series, summed: pd.Series) -> Answer:
    gap = (printed - summed).abs()
    worst = str(gap.idxmax())
    return answer(
        f"No. Rounding could make a gap of about 0.1, and {(gap > 0.1).sum()} of the {len(gap)} "
        f"are wider. Clinic {worst} is furthest out: {printed[worst]} is printed, and its column "
        f"gives {number(summed[worst], 2)}.",
        f"Yet the printed ranks add up to {number(printed.sum(), 1)}, and any {len(gap)} Expected "
        f"Ranks must add up to {len(gap) * (len(gap) + 1) // 2}. They look like Expected Ranks of "
        "something, and not like slips of the pen.",
    )


def upside_down(printed: pd.Series, mirrored: pd.Series) -> Answer:
    return answer(
        f"Take each from {len(printed) + 1}, so that 1 is the worst, and sort the results. All "
        f"{len(printed)} then match the printed column within "
        f"{number((printed - mirrored).abs().max(), 2)}.",
        "So the ranks seem to have been computed from the bottom up, then printed against the "
        "clinics from the top down. That is an inference: only the authors can confirm it.",
    )


def what_it_changes(printed: pd.Series, recomputed: pd.Series) -> Answer:
    moved = printed.index[printed.rank() != recomputed.rank()]
    gap = (printed - recomputed).abs()
    return answer(
        f"Only {listed(moved)} change places. Clinic {recomputed.idxmin()} is still first and "
        f"{recomputed.idxmax()} last. The largest change in an Expected Rank is "
        f"{number(gap.max(), 1)} places, for clinic {gap.idxmax()}.",
        "The paper's argument stands. But a clinic that was quoted by its number has reason to "
        "care, and a report that computes every number from the data avoids all three slips.",
    )
