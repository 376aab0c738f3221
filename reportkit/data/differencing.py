"""Indicators from one table of people, whose figures a reader could subtract.

The people behind each figure are known, so what would leave only a few of them is found exactly.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportkit.data.table import UnitTable

MOST_STEPS = 2000  # of the search. Past that the answer is yes, which is the safe one
_TOLERANCE = 1e-8


def too_alike(tables: Mapping[str, UnitTable]) -> dict[str, np.ndarray]:
    """Return, for each indicator, a mask of the units whose figures must be withheld.

    Larger sets of people are published first, so a subgroup gives way to everyone.
    """
    below = max(table.settings.small_count_rule for table in tables.values())
    figures = pd.concat(map(_figures, tables.values()), keys=list(tables), names=["indicator"])
    figures = figures.reset_index("indicator").reset_index(names="position")
    people = pd.concat(
        (table.measures[0].members for table in tables.values()), keys=range(len(tables))
    ).reset_index(names=["order", "row"])
    starts = np.cumsum([0, *map(len, tables.values())])
    people["figure"] = starts[people["order"]] + people["unit"]
    by_period = len({table.settings.period for table in tables.values()}) == 1
    place = figures.groupby(["unit", "period"][: 1 + by_period]).ngroup().to_numpy()
    withheld = np.zeros(len(figures), bool)
    for _, rows in people.groupby(place[people["figure"]]):
        withheld[_given_away(rows, figures, below)] = True
    return {name: withheld[figures["indicator"] == name] for name in tables}


def _figures(table: UnitTable) -> pd.DataFrame:
    """Return each unit's labels and size, and whether its size and events would be `shown`."""
    rows, below = table.measures[0].rows, table.settings.small_count_rule
    size, events = rows["trials"], rows.get("events", 0 * rows["trials"])
    fewer = np.minimum(events, size - events)
    labels = table.units.reindex(columns=["unit", "period"], fill_value="")
    return labels.assign(
        size=size,
        size_shown=size >= below,
        events_shown=(size >= below) & (fewer >= below),
        events_withheld=(fewer > 0) & (fewer < below),
        rare_is_event=events <= size - events,
    )


def _given_away(rows: pd.DataFrame, figures: pd.DataFrame, below: int) -> list[int]:
    """Return the figures, of one unit, that cannot be published beside the larger ones."""
    ours, column = np.unique(rows["figure"], return_inverse=True)
    _, first, row = np.unique(rows["row"], return_index=True, return_inverse=True)
    about = figures.iloc[ours]
    sets = np.zeros((len(first), 2, len(ours)), bool)
    sets[row, 0, column] = True
    sets[row, 1, column] = rows["event"] == about["rare_is_event"].to_numpy()[column]
    packed = np.packbits(sets.reshape(len(first), -1), axis=1)
    _, example, cell = np.unique(packed.view(f"V{packed.shape[1]}"), True, True)
    cells, person = sets[example], rows["person"].to_numpy()[first]
    people = pd.Series(person).groupby(cell.ravel()).nunique().to_numpy()
    shown = about[["size_shown", "events_shown"]].to_numpy().T
    in_range = cells[:, 1, about["events_withheld"].to_numpy()].any(axis=1)

    def is_safe(wanted: np.ndarray) -> bool:
        if not (published := cells[:, shown & wanted].astype(float)).size:
            return True
        # A total of nothing but withheld counts would fix them, if it were at the end of its range.
        ranks = (
            np.linalg.matrix_rank(m) if m.size else 0 for m in (published, published[~in_range])
        )
        return len(set(ranks)) == 1 and not isolates(published, people, below - 1)

    kept = np.ones(len(ours), bool)
    if not is_safe(kept):
        kept[:] = False
        for each in np.argsort(-about["size"].to_numpy(), kind="stable"):
            kept[each] = True
            kept[each] = kept.sum() == 1 or is_safe(kept)
    return ours[~kept].tolist()


def isolates(sets: np.ndarray, people: np.ndarray, most: int) -> bool:
    """Return whether some linear combination of the sets counts from 1 to `most` people alone.

    `sets` is (cells, sets) of 0 and 1, and `people` says how many are in each cell. The leverages
    of such people add up to at least 1, so one has 1 / `most` or more. The search deletes each
    candidate in turn, and stops when a deletion would lower the matrix's rank.
    """
    from scipy.linalg import null_space, orth  # slow to load, and few reports need it

    few = people <= most
    free = null_space(sets[~few]) if not few.all() else np.eye(sets.shape[1])
    combinations = sets[few] @ free  # those that cancel in every larger cell
    if not combinations.size or np.abs(combinations).max() < _TOLERANCE:
        return False
    sizes = people[few].astype(float)
    stack = [(orth(combinations * sizes[:, None] ** 0.5, _TOLERANCE), sizes, most)]
    for _ in range(MOST_STEPS):
        if not stack:
            return False
        basis, sizes, budget = stack.pop()
        leverage = np.sum(basis**2, axis=1)
        if (leverage[sizes <= budget] > 1 - _TOLERANCE).any():
            return True
        for cell in np.flatnonzero((sizes < budget) & (leverage * budget >= sizes - _TOLERANCE)):
            left, row = budget - sizes[cell], basis[cell]
            stretch = ((1 - leverage[cell]) ** -0.5 - 1) / leverage[cell]
            sizes = np.where(np.arange(len(sizes)) == cell, np.inf, sizes)  # tried, so not again
            rest = basis + stretch * np.outer(basis @ row, row)
            rest[cell] = 0
            stack.append((rest, sizes, left))
    return True
