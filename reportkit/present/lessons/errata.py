"""The answers of the lesson `audit-a-table`, worded from what its checks find."""

from collections.abc import Sequence

import pandas as pd

from reportkit.blocks import Prose
from reportkit.present.lessons.widgets import answer_from as answer

ROUNDING = 0.1  # the gap that it could leave between a printed rank and its column's sum


def wrong_counts(found: pd.DataFrame) -> Prose:
    return answer("errata.counts", wrong=found.to_dict("index"))


def wrong_cells(printed: pd.DataFrame, cells: Sequence[tuple[str, str]]) -> Prose:
    found = [(row, column, printed[column][row], printed[row][column]) for row, column in cells]
    return answer("errata.cells", cells=found)


def wrong_sums(printed: pd.Series, summed: pd.Series) -> Prose:
    gap = (printed - summed).abs()
    worst = str(gap.idxmax())
    return answer(
        "errata.sums",
        rounding=ROUNDING,
        wider=(gap > ROUNDING).sum(),
        clinics=len(gap),
        worst=worst,
        printed=printed[worst],
        summed=summed[worst],
        total=printed.sum(),
    )


def upside_down(printed: pd.Series, mirrored: pd.Series) -> Prose:
    return answer("errata.upside-down", clinics=len(printed), gap=(printed - mirrored).abs().max())


def what_it_changes(printed: pd.Series, recomputed: pd.Series) -> Prose:
    gap = (printed - recomputed).abs()
    return answer(
        "errata.changes",
        moved=printed.index[printed.rank() != recomputed.rank()],
        first=recomputed.idxmin(),
        last=recomputed.idxmax(),
        gap=gap.max(),
        furthest=gap.idxmax(),
    )
