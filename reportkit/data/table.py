"""The validated table that every analysis starts from."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportkit.data.values.periods import periods_overlap
from reportkit.parameters import Measure, Parameters

if TYPE_CHECKING:
    from reportkit.data.measures.ages import AgeGroup, Standard
    from reportkit.data.shapes import Outlines

Shape = Literal["proportion", "rate", "ratio", "estimate"]
NO_GROUP = "(none)"


@dataclass(frozen=True, repr=False)
class People:
    """Person-level input. It must reach no output, so it has no readable form.

    People of one unit with the same case mix and cluster share a row, in an order that does not
    depend on the file's.
    """

    unit: NDArray[np.intp]  # (rows,) position in `UnitTable.units`
    events: NDArray[np.float64]  # (rows,)
    trials: NDArray[np.float64]  # (rows,)
    design: NDArray[np.float64]  # (rows, terms) case mix, with NaN for a gap
    terms: tuple[str, ...]
    cluster: np.ndarray | None = None  # (rows,) a number that only a cluster's rows share
    score: np.ndarray | None = None  # (rows,) a numeric outcome, which a row's people share too
    columns: tuple[str, ...] = ()  # the heading that each term comes from

    @property
    def has_gap(self) -> np.ndarray:
        return np.isnan(self.design @ np.ones(len(self.terms)))

    def take(self, rows: np.ndarray) -> "People":
        """Return those where this mask is true."""
        if rows.all():
            return self
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: values[rows] for name, values in arrays.items()})


@dataclass(frozen=True, repr=False)
class MeasureTable:
    """One measure. `rows` has a row for each unit, or unit and age group, that has figures.

    Its column `unit` is a position in `UnitTable.units`, and any `age` one in `ages`. The float
    columns depend on the shape:

    - proportion: `events` and `trials`; with a publisher's adjustment, `expected`: a count or, from
      an adjusted rate, the number of average cases that would expect as many
    - rate: `events` and `exposure`
    - ratio: `events` and `expected`
    - estimate: `estimate`, and either `se` or `ci_low` and `ci_high`; any `trials` or `exposure`

    Where the file hides a count but bounds it, as `<5` does, `events` is the least it can be and
    a further column, `events_max`, the most. The two are equal in every other row.
    A rate given with its denominator is a proportion or a rate whose `events` need not be whole.
    A count given with its rate has `blur`: the width of the range in which the denominator worked
    back from them lies. Where the file has an `exposure` too, that denominator is `effective`.
    """

    name: str
    spec: Measure
    shape: Shape
    rows: pd.DataFrame
    file_name: str
    columns: dict[str, str]  # role -> the heading that filled it
    exempt: np.ndarray  # (units,): it does not apply, so there is no value to fill in
    blanked: np.ndarray  # (units,): a row was so hidden, or so small, that it says nothing
    ages: "tuple[AgeGroup, ...]" = ()
    file_scale: float | None = None  # for a rate given with its denominator: 100 for percent
    fewest_shown: int = 0  # its publisher forbids showing a smaller count
    whole: float | None = None  # where estimates are shares of their `trials`: 100 for percent
    past: "dict[str, MeasureTable]" = field(default_factory=dict)  # by period, if an index borrows
    people: People | None = None  # `rows` has their totals: a proportion, or a mean as an estimate
    # In a scorecard, by row of the file: each `person`, their `unit`, and whether an `event`.
    members: pd.DataFrame | None = None
    standard: "Standard | None" = None  # for a rate that is standardised by age

    @property
    def is_adjusted_by_rate(self) -> bool:
        """Return whether case mix is worked back from a count, and so is hidden along with it."""
        return "adjusted_rate" in self.columns or {"effective", "blur"} <= {*self.rows}

    @property
    def is_coarse(self) -> bool:
        """Return whether the small-count rule, once applied, has changed any figure."""
        return bool(self.rows["withheld"].any() or self.rows["rounded"].any())

    def take(self, wanted: np.ndarray) -> "MeasureTable":
        """Return the measure of the units of this mask, numbered afresh."""
        position, people = np.cumsum(wanted, dtype=int) - 1, self.people

        def theirs(rows: pd.DataFrame) -> pd.DataFrame:
            return rows.assign(unit=position[rows["unit"]])[wanted[rows["unit"]]]

        return replace(
            self,
            rows=theirs(self.rows).reset_index(drop=True),
            people=people and replace(people, unit=position[people.unit]).take(wanted[people.unit]),
            members=None if self.members is None else theirs(self.members),
            exempt=self.exempt[wanted],
            blanked=self.blanked[wanted],
        )


@dataclass(frozen=True, repr=False)
class CovariateColumn:
    label: str
    values: pd.Series  # by unit: ordered categories, or floats with NaN for what is missing


@dataclass(frozen=True)
class SurveyCheck:
    """Signs that a survey's published intervals come from a model and not from respondents."""

    measure: str
    has_sample_sizes: bool
    median_margin: float  # half the interval, as a share of the estimate
    share_narrower: float | None  # of counties, than the interval of their whole state
    slope: float | None  # of log margin on log population; a plain survey's is well below zero
    model_based: bool


@dataclass(frozen=True, repr=False)
class OfficialInputs:
    """What the publisher's own ranking takes, for every county in the file, by id.

    `counties` has `group`, `ranked`, `small` and `published` (its rank, or NaN).
    """

    values: pd.DataFrame  # a column for each measure; lower is better
    weights: tuple[float, ...]
    counties: pd.DataFrame


@dataclass(frozen=True, repr=False)
class Benchmark:
    """The row that units are compared with. Only a Likelihood's may be published."""

    unit: str
    name: str
    # By period, or "" with none: its `value`, its `size` where the file gives one, and any
    # `expected` rate. For a standardised rate, its counts by age instead.
    rows: pd.DataFrame
    parts: pd.DataFrame | None = None  # every unit's true figures, which it may be the total of


class Chosen(NamedTuple):
    """What `focus` names."""

    units: list[int]  # positions
    groups: list[str]

    def among(self, units: pd.DataFrame) -> np.ndarray:
        """Positions of the units in focus, and of the members of the groups in focus."""
        chosen = np.isin(np.arange(len(units)), self.units)
        if self.groups:
            chosen |= units["group"].isin(self.groups).to_numpy()
        return np.flatnonzero(chosen)


@dataclass(frozen=True, repr=False)
class UnitTable:
    """Units by measures by periods. One measure in one period is the smallest case.

    `units` has a plain index and a row for each unit, or unit and period, ordered by period and
    then by id. Its columns are `unit` and `name`, and where they are known `group`, `period`,
    `region` (above the group), `population` and `rural`.
    """

    settings: Parameters  # the user's, with whatever the file supplies
    units: pd.DataFrame
    measures: tuple[MeasureTable, ...]
    # `row`, `unit`, `name`, `reason`, and any `period` or `file`. Never a person's row: with
    # person-level input `row` is empty and `people` counts those left out for each reason.
    excluded: pd.DataFrame
    file_name: str  # without its folder
    group_label: str  # what a group is called, such as `state`
    reading: tuple[str, ...]  # how the files were read, in sentences
    cautions: tuple[str, ...]  # what every reader must be told, such as a misprint
    focus: Chosen
    periods: tuple[str, ...] = ()  # earliest first
    # Of an index: the names of the columns that hold `unit`, `name` and `group`.
    label_columns: dict[str, list[str]] = field(default_factory=dict)
    inferred: tuple[str, ...] = ()  # the roles that the user did not name
    unranked: pd.DataFrame = field(default_factory=pd.DataFrame)  # excluded for too little data
    overlapping: bool = False  # a small count could follow from its figures and others beside them
    benchmark: Benchmark | None = None
    covariates: tuple[CovariateColumn, ...] = ()
    outlines: "Outlines | None" = None
    official: OfficialInputs | None = None
    survey_checks: tuple[SurveyCheck, ...] = ()

    def __len__(self) -> int:
        return len(self.units)

    @property
    def is_index(self) -> bool:
        """Whether its measures are to be weighted and added."""
        return bool(self.settings.measures)

    @property
    def periods_overlap(self) -> bool:
        return any(periods_overlap(*pair) for pair in combinations(self.periods, 2))

    def of_period(self, period: str) -> "UnitTable":
        """Return one period of a table of one measure, under each unit's latest name."""
        table = self.take((self.units["period"] == period).to_numpy())
        names, unranked = self.units.groupby("unit")["name"].last(), self.unranked
        unranked = unranked[unranked["period"] == period] if len(unranked) else unranked
        units = table.units.assign(name=table.units["unit"].map(names))
        return replace(table, units=units, unranked=unranked)

    def take(self, wanted: np.ndarray) -> "UnitTable":
        """Return the table of the units of this mask, numbered afresh."""
        units = self.units[wanted].reset_index(drop=True)
        focus = np.flatnonzero(units["unit"].isin(self.units["unit"].iloc[self.focus.units]))
        chosen = Chosen(focus.tolist(), self.focus.groups)
        measures = tuple(measure.take(wanted) for measure in self.measures)
        return replace(self, units=units, measures=measures, focus=chosen)

    @property
    def in_latest(self) -> np.ndarray:
        """Return a mask of the rows of `units` in the latest period, or in the only one."""
        if not self.periods:
            return np.ones(len(self), bool)
        return (self.units["period"] == self.periods[-1]).to_numpy()

    @property
    def highlighted(self) -> np.ndarray:
        return self.focus.among(self.units)
