"""Where County Health Rankings keeps things, in its workbooks and its analytic CSV files.

Column names change from year to year. In a workbook the headings above them change less, and an
estimate always stands just before its interval.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from reportkit.data.files.grid import Sheets
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import fold
from reportkit.data.values.ids import read_ids
from reportkit.data.values.numbers import read_numbers
from reportkit.errors import InputError

LAST_RANKED_YEAR = 2023  # later releases put counties in groups
DATA_SHEET = re.compile(r"(ranked|select) measure data")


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


@dataclass(frozen=True, repr=False)
class Release:
    """One file. Each series of figures is indexed by FIPS code."""

    sheet: Sheet
    codes: pd.Series  # by row
    unit: int
    state: int
    county: int
    outcomes: dict[str, Columns]
    year: int | None
    ranked: pd.Series | None
    population: pd.Series | None
    rural_share: pd.Series | None
    published_ranks: pd.Series | None = None
    sources: dict[str, str] = field(default_factory=dict)
    further: tuple[Sheet, ...] = ()
    has_ranks: bool = True  # its publisher ranked this release's counties


def numbers_by_code(sheet: Sheet, column: int, codes: pd.Series) -> pd.Series:
    values = read_numbers(sheet, column, strict=False).value.set_axis(codes)
    return values[~values.index.duplicated()]


def read_analytic(sheet: Sheet) -> Release | None:
    """Labels repeat in these files, so the row of codes under them is the key."""
    needed = ("fipscode", "state", "county", *(f"{o.code}_rawvalue" for o in OUTCOMES.values()))
    named = {fold(part): column for column in sheet.columns for part in sheet.parts[column]}
    if not all(name in named for name in needed):
        return None
    codes = read_ids(sheet, [named["fipscode"]])

    def numbers(name: str) -> pd.Series | None:
        values = numbers_by_code(sheet, named[name], codes) if name in named else None
        return values if values is not None and values.notna().any() else None

    def columns(code: str) -> Columns:
        others = (named.get(f"{code}_{end}") for end in ("cilow", "cihigh", "denominator", "flag"))
        return Columns(named[f"{code}_rawvalue"], *others)

    years, ranked = numbers("year"), numbers("county_ranked")
    year = _year_in(sheet.file_name) if years is None else int(years.max())
    return Release(
        sheet,
        codes,
        named["fipscode"],
        named["state"],
        named["county"],
        outcomes={name: columns(outcome.code) for name, outcome in OUTCOMES.items()},
        year=year,
        ranked=None if ranked is None else ranked == 1,
        population=numbers("v051_rawvalue"),
        rural_share=numbers("v058_rawvalue"),
        has_ranks="county_clustered" not in named and (year or 0) <= LAST_RANKED_YEAR,
    )


def read_workbook(sheet: Sheet, sheets: Sheets) -> Release | None:
    """`sheet` holds the measures. Saved on its own, it comes with no other `sheets`."""
    groups = {name: _under(sheet, outcome.heading) for name, outcome in OUTCOMES.items()}
    outcomes = {name: found for name in groups if (found := _columns(sheet, groups[name]))}
    if len(outcomes) < len(OUTCOMES) or not all(map(sheet.has, ("FIPS", "State", "County"))):
        return None
    unit, state, county = (sheet.matches(name)[0] for name in ("FIPS", "State", "County"))
    additional = _table(sheets, r"additional measure data")
    rankings = _table(sheets, r"outcomes (&|and) factors rankings")
    published = _lookup(rankings, r"health outcomes", r"rank")
    # Every ranked county has a quartile or a z-score for each measure, even for one that it lacks.
    marks = _lookup(sheet, OUTCOMES["premature_death"].heading, r"quartile|z-score")
    ranked = marks if published is None else published
    year = _year_in(_introduction(sheets)) or _year_in(sheet.file_name)
    is_grouped = (
        (year or 0) > LAST_RANKED_YEAR
        or fold(sheet.sheet_name or "").startswith("select")
        or sheet.has("National Z-Score")
    )
    rural = _lookup(additional, r"", r"(% )?rural")
    return Release(
        sheet,
        read_ids(sheet, [unit]),
        unit,
        state,
        county,
        outcomes,
        year=year,
        ranked=None if ranked is None else ranked.notna(),
        population=_population(sheet, additional),
        rural_share=None if rural is None else rural / 100,
        published_ranks=published,
        sources=_sources(_table(sheets, r"(ranked|select) measure sources.*")),
        further=() if additional is None else (additional,),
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
    column = _named(sheet, _under(sheet, heading), name)
    if column is None:
        return None
    values = numbers_by_code(sheet, column, read_ids(sheet, sheet.matches("FIPS")[:1]))
    return values if values.notna().any() else None


def _population(sheet: Sheet, additional: Sheet | None) -> pd.Series | None:
    # Under other headings, such as "Some college", the population is of one age group.
    places = (
        (additional, r"demographics|population"),
        (sheet, r"liquor store|primary care|chlamydia|sexually transmitted"),
    )
    found = (_lookup(table, heading, r"population") for table, heading in places)
    return next((values for values in found if values is not None), None)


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
