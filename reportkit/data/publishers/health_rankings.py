"""County Health Rankings: its index of health outcomes, and the inputs of its official ranks.

It comes as workbooks and as analytic CSV files, whose column names change from year to year. In a
workbook the headings above them change less, and an estimate stands just before its interval.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.files.formats import open_file
from reportkit.data.files.grid import Sheets
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.sheet import Sheet, position
from reportkit.data.publishers import PLACE, Preset
from reportkit.data.publishers.us_census import state_of
from reportkit.data.table import OfficialInputs, SurveyCheck
from reportkit.data.values.cells import fold
from reportkit.data.values.ids import read_ids
from reportkit.data.values.numbers import read_numbers
from reportkit.errors import InputError
from reportkit.parameters import Measure
from reportkit.text import say

LAST_RANKED_YEAR = 2023  # later releases put counties in groups
DATA_SHEET = re.compile(r"(ranked|select) measure data")
PUBLISHER = "University of Wisconsin Population Health Institute"
SMALL_POPULATION = 20_000
FIRST_MODELLED_YEAR = 2016
# A margin shrinks with the root of the sample. Samples grow more slowly than populations do.
FLATTEST_SURVEY_SLOPE = -0.15
FEWEST_FOR_SLOPE = 20


class Outcome(NamedTuple):
    label: str
    weight: int
    domain: str
    family: str
    surveyed: bool
    heading: str  # a pattern
    code: str


OUTCOMES = {
    "premature_death": Outcome(
        "years of life lost before 75", 50, "mortality", "lognormal", False,
        r"premature death", "v001",
    ),
    "poor_health": Outcome(
        "adults in fair or poor health", 10, "morbidity", "binomial", True,
        r"poor or fair health|fair or poor health", "v002",
    ),
    "physical_days": Outcome(
        "days of poor physical health a month", 10, "morbidity", "lognormal", True,
        r"poor physical health days|physically unhealthy days", "v036",
    ),
    "mental_days": Outcome(
        "days of poor mental health a month", 10, "morbidity", "lognormal", True,
        r"poor mental health days|mentally unhealthy days", "v042",
    ),
    "low_birth_weight": Outcome(
        "low birth weight", 20, "morbidity", "binomial", False, r"low birth ?weight", "v037"
    ),
}  # fmt: skip


class Columns(NamedTuple):
    estimate: int
    low: int | None
    high: int | None
    sample: int | None  # respondents, or births
    unreliable: int | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Release(Preset):
    """One file. Each series of figures is indexed by FIPS code."""

    codes: pd.Series  # by row
    labels: list[int]  # the columns of the code, the county and the state
    outcomes: dict[str, Columns]
    year: int | None
    ranked: pd.Series | None
    has_ranks: bool  # its publisher ranked this release's counties
    published_ranks: pd.Series | None = None
    sources: dict[str, str] = field(default_factory=dict)

    def numbers(self, column: int | None) -> pd.Series:
        if column is None:
            return pd.Series(dtype=float)
        return _by_code(self.sheet, column, self.codes)


def _by_code(sheet: Sheet, column: int, codes: pd.Series) -> pd.Series:
    values = read_numbers(sheet, column, strict=False).value.set_axis(codes)
    return values[~values.index.duplicated()]


def _read_analytic(sheet: Sheet) -> Release | None:
    """Labels repeat in these files, so the row of codes under them is the key."""
    needed = ("fipscode", "county", "state", *(f"{o.code}_rawvalue" for o in OUTCOMES.values()))
    named = {fold(part): column for column in sheet.columns for part in sheet.parts[column]}
    if not all(name in named for name in needed):
        return None
    codes = read_ids(sheet, [named["fipscode"]])

    def numbers(name: str) -> pd.Series | None:
        values = _by_code(sheet, named[name], codes) if name in named else None
        return values if values is not None and values.notna().any() else None

    def columns(code: str) -> Columns:
        others = (named.get(f"{code}_{end}") for end in ("cilow", "cihigh", "denominator", "flag"))
        return Columns(named[f"{code}_rawvalue"], *others)

    years, ranked, rural = map(numbers, ("year", "county_ranked", "v058_rawvalue"))
    year = _year_in(sheet.file_name) if years is None else int(years.max())
    return Release(
        sheet,
        codes=codes,
        labels=[named[name] for name in needed[:3]],
        outcomes={name: columns(outcome.code) for name, outcome in OUTCOMES.items()},
        year=year,
        ranked=None if ranked is None else ranked == 1,
        population=numbers("v051_rawvalue"),
        rural=None if rural is None else rural > 0.5,
        has_ranks="county_clustered" not in named and (year or 0) <= LAST_RANKED_YEAR,
    )


def _read_workbook(sheet: Sheet, sheets: Sheets) -> Release | None:
    """`sheet` holds the measures. Saved on its own, it comes with no other `sheets`."""
    groups = {name: _under(sheet, outcome.heading) for name, outcome in OUTCOMES.items()}
    outcomes = {name: found for name in groups if (found := _columns(sheet, groups[name]))}
    if len(outcomes) < len(OUTCOMES) or not all(map(sheet.has, ("FIPS", "State", "County"))):
        return None
    labels = [sheet.matches(name)[0] for name in ("FIPS", "County", "State")]
    additional = _table(sheets, r"additional measure data")
    rankings = _table(sheets, r"outcomes (&|and) factors rankings")
    published = _lookup(rankings, r"health outcomes", r"rank")
    # Every ranked county has a quartile or a z-score for each measure, even for one that it lacks.
    marks = _lookup(sheet, OUTCOMES["premature_death"].heading, r"quartile|z-score")
    ranked = marks if published is None else published
    year = _year_in(_introduction(sheets)) or _year_in(sheet.file_name)
    is_select = fold(sheet.sheet_name or "").startswith("select")
    is_grouped = (year or 0) > LAST_RANKED_YEAR or is_select or sheet.has("National Z-Score")
    rural = _lookup(additional, r"", r"(% )?rural")
    return Release(
        sheet,
        codes=read_ids(sheet, labels[:1]),
        labels=labels,
        outcomes=outcomes,
        year=year,
        ranked=None if ranked is None else ranked.notna(),
        population=_population(sheet, additional),
        rural=None if rural is None else rural > 50,
        published_ranks=published,
        sources=_sources(_table(sheets, r"(ranked|select) measure sources.*")),
        further=() if additional is None else (replace(additional, notes=()),),
        has_ranks=published is not None or not is_grouped,
    )


def _under(sheet: Sheet, heading: str) -> list[int]:
    """The columns under a heading that spans them."""
    # `Population` above `Population` is held as one part.
    above = {c: " ".join(sheet.parts[c][:-1] or sheet.parts[c]) for c in sheet.columns}
    return [c for c in sheet.columns if re.match(heading, fold(above[c]))]


def _named(sheet: Sheet, columns: list[int], name: str) -> int | None:
    return next((c for c in columns if re.fullmatch(name, fold(sheet.own[c]))), None)


def _columns(sheet: Sheet, group: list[int]) -> Columns | None:
    low, high = (_named(sheet, group, rf"95% ci ?- ?{end}") for end in ("low", "high"))
    if low is None or high is None or low - 1 not in group:
        return None
    sample = _named(sheet, group, r"sample size|(# )?live births")
    return Columns(low - 1, low, high, sample, _named(sheet, group, r"unreliable"))


def _table(sheets: Sheets, name: str) -> Sheet | None:
    """A sheet that adds to the measures. The report can do without any of them."""
    try:
        return next((find_table(sheets[n]()) for n in sheets if re.fullmatch(name, fold(n))), None)
    except InputError:
        return None


def _lookup(sheet: Sheet | None, heading: str, name: str) -> pd.Series | None:
    if sheet is None or not sheet.has("FIPS"):
        return None
    if (column := _named(sheet, _under(sheet, heading), name)) is None:
        return None
    values = _by_code(sheet, column, read_ids(sheet, sheet.matches("FIPS")[:1]))
    return values if values.notna().any() else None


def _population(sheet: Sheet, additional: Sheet | None) -> pd.Series | None:
    # Under other headings, such as "Some college", the population is of one age group.
    if (found := _lookup(additional, r"demographics|population", "population")) is not None:
        return found
    return _lookup(sheet, r"liquor store|primary care|chlamydia|sexually transmitted", "population")


def _introduction(sheets: Sheets) -> str:
    name = next((name for name in sheets if fold(name) == "introduction"), None)
    text = " ".join(sheets[name]().head.head(10).to_numpy().ravel()) if name else ""
    found = re.search(r"\d{4} (County Health|Annual Data)", text)
    return found[0] if found else ""


def _year_in(text: str) -> int | None:
    found = re.search(r"(?<!\d)20[1-9]\d(?!\d)", text)
    return int(found[0]) if found else None


def _sources(sheet: Sheet | None) -> dict[str, str]:
    wanted = ("Measure", "Source", "Year(s)")
    if sheet is None or not all(map(sheet.has, wanted)):
        return {}
    rows = list(zip(*(sheet.text(sheet.matches(name)[0]) for name in wanted), strict=True))
    return {
        name: f"{source}, {years}"
        for name, outcome in OUTCOMES.items()
        for measure, source, years in reversed(rows)
        if source and re.search(outcome.heading, fold(measure))
    }


def data_sheet_name(sheets: Sheets) -> str | None:
    return next((name for name in sheets if DATA_SHEET.fullmatch(fold(name))), None)


def is_health_rankings(path: str | Path) -> bool:
    try:
        sheets = open_file(path)
        sheet = find_table(sheets[data_sheet_name(sheets) or next(iter(sheets))]())
    except InputError:
        return False
    return bool(_read_analytic(sheet) or _read_workbook(sheet, {}))


def recognise(sheet: Sheet, sheets: Sheets) -> Preset | None:
    release = _read_analytic(sheet) or _read_workbook(sheet, sheets)
    if release is None:
        return None
    codes = release.codes
    totals = codes.str.fullmatch(r"\d\d000|0+")
    counties = pd.Index(codes[~totals & (codes != "")].unique())
    surveys = (name for name, outcome in OUTCOMES.items() if outcome.surveyed)
    checks = {name: _check_survey(release, name, counties) for name in surveys}
    year = f" {release.year}" if release.year else ""
    unit, county, group = release.labels
    if (sheet.text(group).str.len() <= 2).all():  # the analytic files abbreviate the states
        sheet = sheet.with_column("State name", state_of(codes).fillna(""))
        group = sheet.columns[-1]
    note = say("read.publisher", publisher="County Health Rankings", year=release.year)
    return replace(
        release,
        sheet=sheet.noting(note),
        defaults={
            "unit": position(unit),
            "name": position(county),
            "group": position(group),
            "noun": "county",
            "title": f"Health outcomes in {PLACE}{year and ','}{year}",
            "source": f"County Health Rankings{year}, {PUBLISHER}",
        },
        measures={name: _measure(release, name, checks.get(name)) for name in OUTCOMES},
        totals=totals,
        official=_official(release, counties),
        survey_checks=tuple(checks.values()),
    )


def _has_samples(release: Release, columns: Columns) -> bool:
    """Whether the estimates, or nearly all of them, come with their denominators."""
    estimated = release.numbers(columns.estimate).dropna().index
    return bool(release.numbers(columns.sample).reindex(estimated).notna().mean() > 0.9)


def _measure(release: Release, name: str, check: SurveyCheck | None) -> Measure:
    outcome, columns = OUTCOMES[name], release.outcomes[name]
    roles: dict[str, Any] = {"estimate": position(columns.estimate)}
    if name == "premature_death":
        roles["per"] = 100_000
    elif outcome.family == "binomial":
        roles["per"] = 1 if release.numbers(columns.estimate).max() <= 1 else 100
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
    estimate, low, high = (release.numbers(column) for column in columns[:3])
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
    estimates = {name: release.numbers(found.estimate) for name, found in release.outcomes.items()}
    values = pd.DataFrame(estimates).reindex(counties)
    ranked = values["premature_death"].notna() if release.ranked is None else release.ranked
    if (flags := release.outcomes["premature_death"].unreliable) is not None:
        flagged = release.sheet.text(flags).str.lower().isin(["x", "1"])
        values.loc[counties.isin(release.codes[flagged]), "premature_death"] = np.nan
    about = pd.DataFrame({"group": counties.str[:2]}, counties).assign(
        ranked=ranked.reindex(counties, fill_value=False),
        small=release.population.reindex(counties) <= SMALL_POPULATION,
        published=np.nan if release.published_ranks is None else release.published_ranks,
    )
    return OfficialInputs(values, tuple(outcome.weight for outcome in OUTCOMES.values()), about)
