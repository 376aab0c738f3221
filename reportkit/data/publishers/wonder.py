"""CDC WONDER's exports of deaths, in which a count under ten is marked or its row left out.

The notes under the table give its query, and so the rows that it lacks.
"""

import re
from dataclasses import replace
from itertools import dropwhile, islice, takewhile

import numpy as np
import pandas as pd
from scipy.special import pdtr

from reportkit.data.layout.sheet import Sheet, Unread, position
from reportkit.data.publishers import PLACE, Preset
from reportkit.data.publishers.us_census import FORMER_CODES, names_by_code, state_of
from reportkit.data.values.ids import read_ids
from reportkit.parameters import Measure
from reportkit.text import say
from reportkit.text.language import N_
from reportkit.text.words import capital

FEWEST_SHOWN = 10
LAST_STATE = "56"  # territories have higher codes, and are not in WONDER's tables of deaths
MOST_QUERY_LINES = 400
_CAUSES = re.compile("ICD|Injury|Drug")
NOT_EXPORTED = N_("the export leaves it out, as suppressed or zero")
FEWEST_FOR_RATIO = 5


def is_wonder(sheet: Sheet) -> bool:
    has_codes = any(heading.endswith(" Code") for heading in sheet.own)
    signed = any("wonder.cdc.gov" in t or t.startswith("Show Suppressed:") for t in sheet.footer)
    return signed or (has_codes and all(map(sheet.has, ("Notes", "Deaths", "Population"))))


def place_heading(sheet: Sheet, level: str) -> str | None:
    """`County`; or in provisional figures, `Residence County` or `Occurrence County`."""
    names = (level, f"Residence {level}", f"Occurrence {level}", f"{level} of Residence")
    return next((name for name in names if sheet.has(f"{name} Code")), None)


def query_of(sheet: Sheet) -> dict[str, str]:
    """Each setting of the query, such as `States`. A long one runs over several lines."""
    after = dropwhile(lambda line: not line.startswith("Query Parameters"), sheet.footer)
    query: dict[str, str] = {}
    name = ""
    for line in islice(after, 1, MOST_QUERY_LINES):
        if line.startswith(("Help:", "---")):
            break
        if setting := re.fullmatch(r"([A-Z][^:;()]{1,50}):(?: (.*))?", line):
            name, line = setting[1], setting[2] or ""
        query[name] = f"{query.get(name, '')} {line}".strip()
    return query


def filters_of(sheet: Sheet) -> dict[str, str]:
    """What the query narrowed, such as `ICD-10 Codes` to `X85-Y09 (Assault)`."""
    settings = takewhile(lambda item: item[0] != "Group By", query_of(sheet).items())
    narrowed = ((name, value) for name, value in settings if not re.match(r"All\b|$", value))
    return {name: value[:200] for name, value in narrowed if name not in ("", "Title")}


def with_absent_rows(sheet: Sheet) -> Sheet:
    """By default an export leaves out every row with few deaths, or none. Say so, and which."""
    if sheet.holds_people or not is_wonder(sheet):
        return sheet
    query = query_of(sheet)
    # With its notes cut off, only a marked cell shows that an export kept its suppressed rows.
    kept = query.get("Show Suppressed") or str(bool((sheet.cells == "Suppressed").any(axis=None)))
    if "False" not in (kept, query.get("Show Zero Values")):
        return sheet
    places, absent = _absent_places(sheet, query)
    is_split = bool(re.search("[,;]", query.get("Group By", "").replace("State; ", "")))
    if places and not absent and not is_split:
        return sheet
    caution = say(
        "caution.wonder_absent",
        file=sheet.file_name,
        suppressed=kept == "False",
        fewest=FEWEST_SHOWN if sheet.has("Deaths") else None,
        absent=len(absent),
        places=len(places),
        counties=any(len(code) == 5 for code in absent),
        states=sorted({names_by_code("states")[code[:2]] for code in places}),
        split=is_split,
    )
    unread = (Unread(NOT_EXPORTED, None, *place) for place in absent.items())
    return replace(sheet, on_absent_rows=(caution,), unread=(*sheet.unread, *unread))


def _absent_places(sheet: Sheet, query: dict[str, str]) -> tuple[set[str], dict[str, str]]:
    """The codes of the counties or states that the query covers, and the names of those absent."""
    county = place_heading(sheet, "County")
    heading = county or place_heading(sheet, "State")
    # The Census Bureau's list does not say which counties are urban, or in which region.
    if not heading or any(re.search("Urbanization|Region|Division", n) for n in filters_of(sheet)):
        return set(), {}
    codes = read_ids(sheet, [sheet.find(f"{heading} Code")])
    shown = set(codes[codes != ""].str.zfill(5 if county else 2).replace(FORMER_CODES))
    chosen = " ".join(value for name, value in query.items() if name.endswith("States"))
    places = re.findall(r"\((\d\d|\d{5})\)", chosen) if query else [code[:2] for code in shown]
    known = pd.Series(names_by_code("counties" if county else "states")).sort_index()
    known = known[known.index.str[:2] <= LAST_STATE]
    if asked := tuple(code[: 5 if county else 2] for code in places):
        known = known[known.index.str.startswith(asked)]
    # A state with codes that the list lacks has redrawn its counties, as Connecticut has.
    redrawn = {code[:2] for code in shown} - {code[:2] for code in shown & set(known.index)}
    known = known[~known.index.str[:2].isin(redrawn)]
    shown = {code for code in shown if code[:2] in names_by_code("states")}
    return shown | set(known.index), {str(c): name for c, name in known.items() if c not in shown}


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
    note = say("read.publisher", publisher="CDC WONDER", year=None)
    sheet = sheet.with_column("State", states).noting(note)
    age = next((h for h in sheet.own if re.fullmatch(r"(.+ )?(Age Groups?|Ages)", h)), None)
    label = "years of life lost before 75" if age else "crude death rate"
    causes = [text for name, text in filters_of(sheet).items() if _CAUSES.search(name)]
    label += f" from {causes[0]}" if causes else ""
    roles = {"events": "Deaths", "exposure": "Population", "age": age}
    deaths = Measure.model_validate(roles | {"better": "lower", "label": label})
    defaults = {
        "unit": f"{county} Code",
        "name": county,
        "group": position(sheet.columns[-1]),
        "noun": "county",
        "title": f"{capital(label)} in {PLACE}",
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


def could_be_below(threshold: float, expected: pd.Series) -> pd.Series:
    """Whether so small a count is believable, were the unit's rate a third of the usual one."""
    return pd.Series(pdtr(threshold - 1, expected / 3) > 0.001, expected.index)


def add_absent_cells(
    figures: pd.DataFrame, listed: pd.DataFrame, units: pd.DataFrame, file_name: str, below: int
) -> tuple[pd.DataFrame, list[str]]:
    """Restore the rows that a WONDER export leaves out, with their populations estimated.

    `listed` has the `unit` and `age` of every row in the file, usable or not.
    """
    ages = sorted(set(figures["age"]))
    index = {age: place for place, age in enumerate(ages)}

    def grid(rows: pd.DataFrame, values: pd.Series | float) -> pd.DataFrame:
        known = rows.assign(age=rows["age"].map(index.get), value=values).dropna()
        table = known.pivot(index="unit", columns="age", values="value")
        return table.reindex(index=range(len(units)), columns=range(len(ages))).astype(float)

    shown, deaths = grid(figures, figures["exposure"]), grid(figures, figures["events"])
    deaths = deaths.mask((deaths > 0) & (deaths < below), below / 2)
    # A unit with no row at all was hidden only if the export covers its part of the country.
    covered = pd.Series(shown.notna().any(axis=1).to_numpy(), units.index)
    in_scope = covered.groupby(units.get("group", np.zeros(len(units)))).transform("any")
    anchor = units.get("population", pd.Series(np.nan, units.index)).where(in_scope)
    people = estimate_populations(shown, anchor.reset_index(drop=True))
    absent = people.where(grid(listed[["unit", "age"]].drop_duplicates(), 1.0).isna())
    expected = (absent * deaths.sum() / shown.sum()).melt(ignore_index=False)["value"]
    cells = absent.melt(ignore_index=False, var_name="age", value_name="exposure")
    cells = cells[could_be_below(FEWEST_SHOWN, expected).to_numpy()].reset_index(names="unit")
    if cells.empty:
        return figures, []
    cells = cells.assign(age=[ages[a] for a in cells["age"]], events=0, events_max=FEWEST_SHOWN - 1)
    note = say("read.restored", file=file_name, fewest=FEWEST_SHOWN, rows=len(cells))
    return pd.concat([figures, cells], ignore_index=True), [note]
