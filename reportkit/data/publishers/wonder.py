"""CDC WONDER's exports of deaths, in which a count under ten is marked or its row left out."""

import re

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.publishers.preset import PLACE, Preset, position
from reportkit.data.publishers.us_census import state_of
from reportkit.data.publishers.wonder_notes import filters_of, is_wonder, place_heading
from reportkit.data.values.ids import read_ids
from reportkit.parameters import Measure
from reportkit.text import say

FEWEST_FOR_RATIO = 5


def source_of(sheet: Sheet) -> str:
    datasets = (line.partition(":")[2] for line in sheet.footer if line.startswith("Dataset:"))
    filters = (f"{name}: {value}" for name, value in filters_of(sheet).items())
    return "; ".join([",".join(["CDC WONDER", *datasets]), *filters])


def recognise(sheet: Sheet) -> Preset | None:
    """An export by county is an index of one measure: the death rate, or years of life lost."""
    county = place_heading(sheet, "County") if is_wonder(sheet) else None
    if not county or not all(map(sheet.has, (county, "Deaths"))):
        return None
    states = state_of(read_ids(sheet, [sheet.find(f"{county} Code")])).fillna("")
    sheet = sheet.with_column("State", states).noting(
        say("read.publisher", publisher="CDC WONDER", year=None)
    )
    age = next((h for h in sheet.own if re.fullmatch(r"(.+ )?(Age Groups?|Ages)", h)), None)
    label = "years of life lost before 75" if age else "crude death rate"
    causes = [
        text for name, text in filters_of(sheet).items() if re.search("ICD|Injury|Drug", name)
    ]
    label += f" from {causes[0]}" if causes else ""
    roles = {"events": "Deaths", "exposure": "Population", "age": age}
    deaths = Measure.model_validate(roles | {"better": "lower", "label": label})
    defaults = {
        "unit": f"{county} Code",
        "name": county,
        "group": position(sheet.columns[-1]),
        "noun": "county",
        "title": f"{label[0].upper()}{label[1:]} in {PLACE}",
        "source": source_of(sheet),
    }
    return Preset(sheet, defaults, {"deaths": deaths})


def estimate_populations(shown: pd.DataFrame, anchor: pd.Series) -> pd.DataFrame:
    """Fill the gaps in a table of populations by unit and age group, youngest first.

    A gap takes the unit's population in the nearest age group that it shows, or else its `anchor`
    (any measure of its size), times the usual ratio of the two. Hidden cells belong to small
    units, so the ratio is the median over the smallest third of the units that show both.
    """
    filled = shown.copy()
    for place, age in enumerate(shown):
        nearest = np.argsort(np.abs(np.arange(shown.shape[1]) - place - 0.1))[1:]
        for other in (*(shown.iloc[:, column] for column in nearest), anchor):
            both = shown[age].notna() & (other > 0)
            if both.sum() >= FEWEST_FOR_RATIO:
                smallest = other[both].nsmallest(max(both.sum() // 3, FEWEST_FOR_RATIO), "all")
                ratio = (shown[age][smallest.index] / smallest).median()
                filled[age] = filled[age].fillna(other.where(other > 0) * ratio)
    return filled
