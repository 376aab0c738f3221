"""The validated table of units that every one-measure analysis starts from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Shape = Literal["proportion", "rate", "ratio", "estimate"]


@dataclass(frozen=True, repr=False)
class People:
    """Person-level input. It must reach no output, so it has no readable form.

    People of one unit with the same case mix and cluster share a row, in an order that does not
    depend on the file's.
    """

    unit: NDArray[np.intp]  # (rows,) position in `UnitTable.units`
    events: NDArray[np.float64]  # (rows,)
    trials: NDArray[np.float64]  # (rows,)
    design: NDArray[np.float64]  # (rows, terms) case mix, without an intercept
    terms: tuple[str, ...]
    cluster: np.ndarray | None = None  # (rows,) a number that only a cluster's rows share

    def take(self, rows: np.ndarray) -> "People":
        cluster = None if self.cluster is None else self.cluster[rows]
        columns = self.unit, self.events, self.trials, self.design
        unit, events, trials, design = (column[rows] for column in columns)
        return People(unit, events, trials, design, self.terms, cluster)


@dataclass(frozen=True, repr=False)
class UnitTable:
    """One row per unit, or per unit and period, ordered by period and then by id.

    `units` has a plain index and the text columns `unit` and `name`, with `group` and `period`
    where they were asked for. Its float columns depend on the shape:

    - proportion: `events` and `trials`; with a publisher's adjustment, `expected` (a count)
    - rate: `events` and `exposure`
    - ratio: `events` and `expected`
    - estimate: `estimate`, and either `se` or `ci_low` and `ci_high`; `trials` if named

    Where the file hides a count but bounds it, as `<5` does, `events` is the least it can be and
    a further column, `events_max`, the most. The two are equal in every other row.
    A rate given with its denominator is a proportion or a rate whose `events` need not be whole.
    """

    shape: Shape
    units: pd.DataFrame
    # `row`, `unit`, `name`, `reason`, and `period` where there are periods. Never a person's row:
    # with person-level input `row` is empty and `people` counts those left out for each reason.
    excluded: pd.DataFrame
    columns: dict[str, str]  # role -> the heading that filled it
    file_name: str  # without its folder
    reading: tuple[str, ...] = ()  # how the file was read, in sentences
    cautions: tuple[str, ...] = ()  # what every reader must be told, such as a misprint
    periods: tuple[str, ...] = ()  # earliest first
    file_scale: float | None = None  # for a rate given with its denominator: 100 for percent
    people: People | None = None  # then the shape is proportion, and `units` has the totals
    inferred: tuple[str, ...] = ()  # the roles in `columns` that the user did not name
