"""Layouts that one publisher uses, and the `Preset` that recognising one gives to an index."""

from dataclasses import dataclass, field

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.table import OfficialInputs, SurveyCheck
from reportkit.parameters import Measure

# In a title, until `where` has settled which counties are ranked.
PLACE = "{place}"


@dataclass(frozen=True, repr=False)
class Preset:
    sheet: Sheet
    defaults: dict[str, str] = field(default_factory=dict)  # for parameters that are not set
    measures: dict[str, Measure] = field(default_factory=dict)
    further: tuple[Sheet, ...] = ()  # the file's other tables, which are joined
    totals: pd.Series | None = None  # by row, where the layout says which are not units
    population: pd.Series | None = None  # by id
    rural: pd.Series | None = None  # by id
    official: OfficialInputs | None = None
    survey_checks: tuple[SurveyCheck, ...] = ()
