"""County Health Rankings: its index of health outcomes, and the inputs of its official ranks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.files.formats import open_file
from reportkit.data.files.grid import Sheets
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.sheet import Sheet
from reportkit.data.publishers.health_rankings_layout import (
    DATA_SHEET,
    OUTCOMES,
    Columns,
    Release,
    numbers_by_code,
    read_analytic,
    read_workbook,
)
from reportkit.data.publishers.preset import PLACE, Preset, position
from reportkit.data.publishers.us_census import state_of
from reportkit.data.table import OfficialInputs, SurveyCheck
from reportkit.data.values.cells import fold
from reportkit.errors import InputError
from reportkit.parameters import Measure
from reportkit.text import say

PUBLISHER = "University of Wisconsin Population Health Institute"
SMALL_POPULATION = 20_000
FIRST_MODELLED_YEAR = 2016
# A margin shrinks with the root of the sample. Samples grow more slowly than populations do.
FLATTEST_SURVEY_SLOPE = -0.15
FEWEST_FOR_SLOPE = 20


def data_sheet_name(sheets: Sheets) -> str | None:
    return next((name for name in sheets if DATA_SHEET.fullmatch(fold(name))), None)


def is_health_rankings(path: str | Path) -> bool:
    try:
        sheets = open_file(path)
        sheet = find_table(sheets[data_sheet_name(sheets) or next(iter(sheets))]())
    except InputError:
        return False
    return bool(read_analytic(sheet) or read_workbook(sheet, {}))


def recognise(sheet: Sheet, sheets: Sheets) -> Preset | None:
    release = read_analytic(sheet) or read_workbook(sheet, sheets)
    if release is None:
        return None
    codes = release.codes
    totals = codes.str.fullmatch(r"\d\d000|0+")
    counties = pd.Index(codes[~totals & (codes != "")].unique())
    checks = {
        name: _check_survey(release, name, counties)
        for name, outcome in OUTCOMES.items()
        if outcome.surveyed
    }
    year = f" {release.year}" if release.year else ""
    group = release.state
    if (sheet.text(group).str.len() <= 2).all():  # the analytic files abbreviate the states
        sheet = sheet.with_column("State name", state_of(codes).fillna(""))
        group = sheet.columns[-1]
    return Preset(
        sheet.noting(say("read.publisher", publisher="County Health Rankings", year=release.year)),
        defaults={
            "unit": position(release.unit),
            "name": position(release.county),
            "group": position(group),
            "noun": "county",
            "title": f"Health outcomes in {PLACE}{year and ','}{year}",
            "source": f"County Health Rankings{year}, {PUBLISHER}",
        },
        measures={name: _measure(release, name, checks.get(name)) for name in OUTCOMES},
        further=tuple(replace(table, notes=()) for table in release.further),
        totals=totals,
        population=release.population,
        rural=None if release.rural_share is None else release.rural_share > 0.5,
        official=_official(release, counties),
        survey_checks=tuple(checks.values()),
    )


def _numbers(release: Release, column: int | None) -> pd.Series:
    if column is None:
        return pd.Series(dtype=float)
    return numbers_by_code(release.sheet, column, release.codes)


def _has_samples(release: Release, columns: Columns) -> bool:
    """Whether the estimates, or nearly all of them, come with their denominators."""
    estimated = _numbers(release, columns.estimate).dropna().index
    return bool(_numbers(release, columns.sample).reindex(estimated).notna().mean() > 0.9)


def _measure(release: Release, name: str, check: SurveyCheck | None) -> Measure:
    outcome, columns = OUTCOMES[name], release.outcomes[name]
    roles: dict[str, Any] = {"estimate": position(columns.estimate)}
    if name == "premature_death":
        roles["per"] = 100_000
    elif outcome.family == "binomial":
        roles["per"] = 1 if _numbers(release, columns.estimate).max() <= 1 else 100
    # A survey's weights make its sample worth less than its size, so its interval is used.
    is_census = outcome.family == "binomial" and not outcome.surveyed
    if is_census and columns.sample is not None and _has_samples(release, columns):
        roles["trials"] = position(columns.sample)
    elif columns.low is not None and columns.high is not None:
        roles |= {"ci_low": position(columns.low), "ci_high": position(columns.high)}
        roles |= {"family": outcome.family, "smoothed": bool(check and check.model_based)}
    else:
        raise InputError(
            f"{release.sheet.file_name} lacks the columns {outcome.code}_cilow and "
            f"{outcome.code}_cihigh. Use the file with all the columns that were published."
        )
    return Measure(
        label=outcome.label,
        weight=outcome.weight,
        domain=outcome.domain,
        better="lower",
        source=release.sources.get(name),
        **roles,
    )


def _check_survey(release: Release, name: str, counties: pd.Index) -> SurveyCheck:
    """A county's sample is part of its state's, and a large county's is larger than a small one's.

    So intervals that are narrower than the state's, or that ignore population, are a model's.
    """
    columns = release.outcomes[name]
    estimate, low, high = (_numbers(release, column) for column in columns[:3])
    margins = ((high - low) / 2 / estimate).where((high > low) & (estimate > 0))
    own = margins.reindex(counties).dropna()
    of_state = margins.reindex([f"{code[:2]}000" for code in own.index]).set_axis(own.index)
    narrower = float((own < of_state)[of_state.notna()].mean()) if of_state.notna().any() else None
    slope = None
    if release.population is not None:
        people = release.population.reindex(own.index)
        if people[people > 0].nunique() >= FEWEST_FOR_SLOPE:
            slope = float(np.polyfit(np.log(people[people > 0]), np.log(own[people > 0]), 1)[0])
    if has_samples := _has_samples(release, columns):
        model_based = False
    elif narrower is not None and narrower > 0.5:
        model_based = True
    elif slope is not None:
        model_based = slope > FLATTEST_SURVEY_SLOPE
    else:
        model_based = (release.year or 0) >= FIRST_MODELLED_YEAR
    return SurveyCheck(name, has_samples, float(own.median()), narrower, slope, model_based)


def _official(release: Release, counties: pd.Index) -> OfficialInputs | None:
    if release.population is None or not release.has_ranks:
        return None
    values = pd.DataFrame(
        {name: _numbers(release, columns.estimate) for name, columns in release.outcomes.items()}
    ).reindex(counties)
    ranked = values["premature_death"].notna() if release.ranked is None else release.ranked
    if (flags := release.outcomes["premature_death"].unreliable) is not None:
        flagged = release.sheet.text(flags).str.lower().isin(["x", "1"])
        unreliable = counties.isin(release.codes[flagged])
        values.loc[unreliable, "premature_death"] = np.nan
    published = release.published_ranks
    about = pd.DataFrame(
        {
            "group": counties.str[:2],
            "ranked": ranked.reindex(counties, fill_value=False),
            "small": release.population.reindex(counties) <= SMALL_POPULATION,
            "published": np.nan if published is None else published.reindex(counties),
        },
        index=counties,
    )
    return OfficialInputs(values, tuple(outcome.weight for outcome in OUTCOMES.values()), about)
