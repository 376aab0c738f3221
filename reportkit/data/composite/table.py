"""The validated measures and units that every composite analysis starts from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportkit.data.composite.ages import AgeGroup
from reportkit.data.composite.shapes import Outlines
from reportkit.data.table import Shape
from reportkit.parameters import Measure, Parameters


@dataclass(frozen=True, repr=False)
class MeasureTable:
    """One measure. `rows` has a row for each unit, or unit and age group, that has figures.

    Its columns are `unit` and `age`, which are positions in `CompositeTable.units` and in `ages`,
    then the float columns that `UnitTable` describes for the shape. Counts have `events_max`.
    """

    name: str
    spec: Measure
    shape: Shape
    rows: pd.DataFrame
    ages: tuple[AgeGroup, ...]
    file_name: str
    columns: dict[str, str]  # role -> the heading that filled it
    exempt: np.ndarray  # (units,): it does not apply, so there is no value to fill in
    blanked: np.ndarray  # (units,): a row was so hidden, or so small, that it says nothing
    file_scale: float | None = None
    fewest_shown: int = 0  # its publisher forbids showing a smaller count
    whole: float | None = None  # where estimates are shares of their `trials`: 100 for percent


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


@dataclass(frozen=True)
class Focus:
    units: list[int]  # positions of the units that were named
    groups: list[str]  # that were named


@dataclass(frozen=True, repr=False)
class CompositeTable:
    """`units` is ordered by id and has a plain index.

    Its columns are `unit` and `name`, and where they are known `group`, `region` (above the
    group), `population` and `rural`.
    """

    settings: Parameters  # the user's, with whatever a recognised file supplies
    units: pd.DataFrame
    measures: tuple[MeasureTable, ...]
    covariates: tuple[CovariateColumn, ...]
    excluded: pd.DataFrame  # `row`, `unit`, `name`, `reason`, `file`
    unranked: pd.DataFrame  # those of them that are units, but have too little data
    file_name: str
    group_label: str  # what a group is called, such as `state`
    reading: tuple[str, ...]  # how the files were read, in sentences
    cautions: tuple[str, ...]  # what every reader must be told
    focus: Focus
    outlines: Outlines | None
    official: OfficialInputs | None
    survey_checks: tuple[SurveyCheck, ...]
