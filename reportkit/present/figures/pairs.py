"""The Dutch paper's Table 2 as a heat map, in a form that suits the number of units."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas

from reportkit.blocks import Figure
from reportkit.present.figure import NAVY, PLUM, canvas, captioned, styled
from reportkit.present.figures.marks import MOST_LABELLED
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.text.words import chance, shortened

MOST_ANNOTATED = 20
BANDS = 10
CLEAR = 0.95
COLOURS = LinearSegmentedColormap.from_list("chance", [PLUM, "#F7F7F7", NAVY])


@styled
def pairwise(ranking: Ranking) -> Figure:
    """Return a heat map of the chance that one unit is worse than another."""
    terms, units = terms_of(ranking), len(ranking)
    better = ranking.pairwise.to_numpy().T.copy()
    np.fill_diagonal(better, np.nan)
    pairs = better[np.triu_indices(len(better), 1)]
    clear = float(np.mean(np.maximum(pairs, 1 - pairs) >= CLEAR))
    if units <= MOST_LABELLED:
        names = ranking.table.set_index("unit").loc[ranking.pairwise.index, "name"].tolist()
        grid, rows, columns = better, *_labels(names)
    else:
        grid = _by_band(better)
        bands = np.array_split(range(1, units + 1), BANDS)
        names = rows = [f"{band[0]:,} to {band[-1]:,}" for band in bands]
        columns = [name.replace(" to ", "\nto ") for name in names]
    data = pd.DataFrame(product(names, names), columns=["row", "column"])
    data["chance_row_is_better"] = grid.ravel()
    return captioned(
        terms,
        "pairwise",
        _heat_map(grid, rows, columns),
        data.dropna(),
        dense=len(grid) > MOST_ANNOTATED,
        units=units,
        paired=len(better),
        banded=units > MOST_LABELLED,
        numbered=rows != columns,
        sure=CLEAR,
        clear=clear,
        over_second=grid[0, 1],
        over_last=grid[0, -1],
    )


def _labels(names: list[str]) -> tuple[list[str], list[str]]:
    """Short names head their columns. Long ones are numbered, so that no label is on its side."""
    if max(map(len, names)) <= (3 if len(names) <= MOST_ANNOTATED else 1):
        return names, names
    numbered, step = dict(enumerate(shortened(names, 26), 1)), 1 if len(names) <= 25 else 5
    rows = [f"{name}  {number:>2}" for number, name in numbered.items()]
    return rows, [str(number) if number % step == 0 or number == 1 else "" for number in numbered]


def _by_band(chances: np.ndarray) -> np.ndarray:
    bands = np.array_split(np.arange(len(chances)), BANDS)
    return np.array([[np.nanmean(chances[np.ix_(r, c)]) for c in bands] for r in bands])


def _heat_map(grid: np.ndarray, rows: list[str], columns: list[str]) -> Canvas:
    size, annotated = len(grid), len(grid) <= MOST_ANNOTATED
    figure, axes = canvas(1.1 + 0.27 * size if annotated else 2.2 + 0.085 * size)
    edges = {"edgecolor": "white", "linewidth": 0.6 * annotated}
    mesh = axes.pcolormesh(100 * grid, vmin=0, vmax=100, cmap=COLOURS, **edges)
    axes.set(frame_on=False, ylim=(size, 0))
    if annotated:
        look = {
            "size": 8 if size <= 13 else 6.5,
            "ha": "center",
            "va": "center",
            "in_layout": False,
        }
        for row, column in np.argwhere(np.isfinite(grid)):
            words = chance(grid[row, column]).rstrip("" if size <= 13 else "%")
            ink = "white" if abs(grid[row, column] - 0.5) > 0.33 else "black"
            axes.text(column + 0.5, row + 0.5, words, look, color=ink)
    else:
        figure.colorbar(mesh, location="bottom", shrink=0.5, aspect=30, format="%d%%", pad=0.02)
    middles, label_size = np.arange(size) + 0.5, 8.5 if size <= 25 else 6.5
    axes.set_yticks(middles, rows, size=label_size)
    axes.set_xticks(middles, columns, size=min(label_size, 8))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure
