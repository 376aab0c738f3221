"""The Dutch paper's Table 2 as a heat map, in a form that suits the number of units."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas

from reportkit.blocks import Figure
from reportkit.present.figure import NAVY, PLUM, canvas, finish, styled
from reportkit.present.figures.intervals import MOST_LABELLED
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.text.words import chance, chance_in_words, percent, shortened

MOST_ANNOTATED = 20
BANDS = 10
CLEAR = 0.95
COLOURS = LinearSegmentedColormap.from_list("chance", [PLUM, "#F7F7F7", NAVY])


@styled
def pairwise(ranking: Ranking) -> Figure:
    terms, units = terms_of(ranking.evidence), len(ranking.evidence)
    one, many = terms.noun.one, terms.noun.many
    better = ranking.pairwise.to_numpy().T.copy()
    np.fill_diagonal(better, np.nan)
    pairs = better[np.triu_indices(len(better), 1)]
    clear = float(np.mean(np.maximum(pairs, 1 - pairs) >= CLEAR))
    if units <= MOST_LABELLED:
        names = ranking.table.set_index("unit").loc[ranking.pairwise.index, "name"].tolist()
        grid, rows, columns = better, *_labels(names)
        plotted = f"The chance that the row's {one} is truly better than the column's, best first."
        plotted += " Columns are numbered as the rows are." * (rows != columns)
    else:
        grid = _by_band(better)
        names = rows = [
            f"{p[0] + 1:,} to {p[-1] + 1:,}" for p in np.array_split(range(units), BANDS)
        ]
        columns = [name.replace(" to ", "\nto ") for name in names]
        plotted = (
            f"The average chance that one of the {many} in the row's band of ranks is truly better "
            "than one in the column's."
        )
        if len(better) < units:
            plotted += f" From {len(better)} {many} spread evenly through the table."
    about = "about " if len(better) < units else ""
    return finish(
        _heat_map(grid, rows, columns),
        ranking.settings,
        name="pairwise",
        headline=f"The order is {CLEAR:.0%} certain for {about}{percent(clear)} of pairs"
        if clear >= 0.005
        else f"The order is {CLEAR:.0%} certain for {'almost ' * bool(clear or about)}no pair",
        subtitle=plotted,
        description=f"A grid of chances for {terms.noun.count(units)}. The chance that the first "
        f"row is better than the last is {chance_in_words(grid[0, -1])}, and better than the "
        f"second, {chance_in_words(grid[0, 1])}.",
        data=pd.DataFrame(
            {
                "row": np.repeat(names, len(names)),
                "column": np.tile(names, len(names)),
                "chance_row_is_better": grid.ravel(),
            }
        ).dropna(),
        dense=len(grid) > MOST_ANNOTATED,
    )


def _labels(names: list[str]) -> tuple[list[str], list[str]]:
    """Short names head their columns. Long ones are numbered, so that no label is on its side."""
    if max(map(len, names)) <= (3 if len(names) <= MOST_ANNOTATED else 1):
        return names, names
    numbers = range(1, len(names) + 1)
    rows = [
        f"{name}  {number:>2}" for number, name in zip(numbers, shortened(names, 26), strict=True)
    ]
    step = 1 if len(names) <= 25 else 5
    return rows, [str(number) if number % step == 0 or number == 1 else "" for number in numbers]


def _by_band(chances: np.ndarray) -> np.ndarray:
    bands = np.array_split(np.arange(len(chances)), BANDS)
    return np.array([[np.nanmean(chances[np.ix_(r, c)]) for c in bands] for r in bands])


def _heat_map(grid: np.ndarray, rows: list[str], columns: list[str]) -> Canvas:
    import seaborn as sns

    size, annotated = len(grid), len(grid) <= MOST_ANNOTATED
    figure, axes = canvas(1.1 + 0.27 * size if annotated else 2.2 + 0.085 * size)
    sns.heatmap(
        100 * grid,
        vmin=0,
        vmax=100,
        cmap=COLOURS,
        linewidths=0.6 if annotated else 0,
        xticklabels=False,
        yticklabels=False,
        cbar=not annotated,
        cbar_kws={"location": "bottom", "shrink": 0.5, "aspect": 30, "format": "%d%%", "pad": 0.02},
        ax=axes,
    )
    for (row, column), value in np.ndenumerate(grid) if annotated else ():
        if np.isfinite(value):
            axes.text(
                column + 0.5,
                row + 0.5,
                chance(value) if size <= 13 else chance(value).rstrip("%"),
                ha="center",
                va="center",
                size=8 if size <= 13 else 6.5,
                color="white" if abs(value - 0.5) > 0.33 else "black",
                in_layout=False,
            )
    middles, label_size = np.arange(size) + 0.5, 8.5 if size <= 25 else 6.5
    axes.set_yticks(middles, rows, size=label_size)
    axes.set_xticks(middles, columns, size=min(label_size, 8))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure
