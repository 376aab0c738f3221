"""What the notes under a CDC WONDER export say: its query, and the rows that it leaves out."""

import re
from dataclasses import replace
from itertools import dropwhile, islice, takewhile

import pandas as pd

from reportkit.data.layout.sheet import Sheet, Unread
from reportkit.data.publishers.us_census import FORMER_CODES, names_by_code
from reportkit.data.values.ids import read_ids
from reportkit.text import say
from reportkit.text.language import N_

FEWEST_SHOWN = 10
LAST_STATE = "56"  # territories have higher codes, and are not in WONDER's tables of deaths
MOST_QUERY_LINES = 400
NOT_EXPORTED = N_("the export leaves it out, as suppressed or zero")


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
    lines = takewhile(
        lambda t: not t.startswith(("Help:", "---")), islice(after, 1, MOST_QUERY_LINES)
    )
    query: dict[str, str] = {}
    name = ""
    for line in lines:
        if setting := re.fullmatch(r"([A-Z][^:;()]{1,50}):(?: (.*))?", line):
            name, line = setting[1], setting[2] or ""
        query[name] = f"{query.get(name, '')} {line}".strip()
    return query


def filters_of(sheet: Sheet) -> dict[str, str]:
    """What the query narrowed, such as `ICD-10 Codes` to `X85-Y09 (Assault)`."""
    settings = takewhile(lambda item: item[0] != "Group By", query_of(sheet).items())
    return {
        name: value[:200]
        for name, value in settings
        if name not in ("", "Title") and not re.match(r"All\b|$", value)
    }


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
    return replace(
        sheet,
        on_absent_rows=(caution,),
        unread=(*sheet.unread, *(Unread(NOT_EXPORTED, None, *place) for place in absent.items())),
    )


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
    asked = re.findall(r"\((\d\d|\d{5})\)", chosen) if query else [code[:2] for code in shown]
    known = pd.Series(names_by_code("counties" if county else "states")).sort_index()
    known = known[known.index.str[:2] <= LAST_STATE]
    if asked:
        known = known[
            known.index.str.startswith(tuple(code[: 5 if county else 2] for code in asked))
        ]
    # A state with codes that the list lacks has redrawn its counties, as Connecticut has.
    redrawn = {code[:2] for code in shown} - {code[:2] for code in shown & set(known.index)}
    known = known[~known.index.str[:2].isin(redrawn)]
    shown = {code for code in shown if code[:2] in names_by_code("states")}
    return shown | set(known.index), {str(c): name for c, name in known.items() if c not in shown}
