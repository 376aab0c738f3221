"""The words, tables and downloads of a sheet."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, KeyFigures, Prose, Results, Table, Title, Value
from reportkit.present.datasets import dataset
from reportkit.present.printed import own_names
from reportkit.present.sheet.saved import SavedIndicator, Sheets
from reportkit.present.tables.columns import (
    captioned_table,
    checks_table,
    number_column,
    text_column,
    with_interval,
)
from reportkit.present.tables.unit_notes import notes_table
from reportkit.present.terms import known
from reportkit.text.words import capital, number

MOST_PERIODS = 10  # in the table, so that a sheet keeps to two pages
Row = dict[Any, Any]


def title(sheet: Sheets) -> Title:
    settings, main = sheet.batch.terms.settings, sheet.batch.saved.shared["title"]
    return Title(
        title=sheet.name, subtitle=main, notice=settings.notice, ranked=settings.show_ranks
    )


def finding(sheet: Sheets) -> Prose:
    first = sheet.batch.indicators[0].about
    paragraphs = sheet.paragraphs(
        "focus.sheet-finding",
        having=Counter(row["status"] for row in sheet.latest),
        members=len(sheet.members),
        line=sheet.batch.line,
        period=first["periods"][-1],
        sentence=sheet.members["sentence"].iloc[0],
    )
    return Prose(paragraphs=paragraphs, style="finding")


def key_figures(sheet: Sheets) -> list[KeyFigures]:
    """Of one unit on one measure, if its figure may be shown."""
    if sheet.batch.is_scorecard or sheet.by == "group" or known(sheet.latest[0]["value"]) is None:
        return []
    row = sheet.latest[0]
    series = row["indicator"]
    middle = series.latest["value"].quantile([0.25, 0.75]).tolist()
    words = sheet.paragraphs(
        "focus.sheet-figures", row=row, line=series.about["line"], middle=middle
    )
    return [KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))]


def notes(sheet: Sheets) -> list[Block]:
    if sheet.by == "group":
        return [*notes_table(sheet.batch.terms, sheet.members, sheet.members["unit"])]
    note = sheet.members["note"].iloc[0]
    return [Prose(paragraphs=sheet.paragraphs("focus.note", note=note))] if note else []


def results(sheet: Sheets) -> Table:
    """One unit's periods, or its indicators; or the same for each unit of a group."""
    terms, rows, columns = sheet.batch.terms, sheet.latest, []
    is_series = sheet.by == "unit" and not sheet.batch.is_scorecard
    if sheet.by == "group":
        names = dict(zip(sheet.members["unit"], sheet.members["name"], strict=True))
        rows = sorted(rows, key=lambda row: names[row["unit"]].casefold())
        columns.append(text_column(terms.heading, (names[row["unit"]] for row in rows)))
    elif is_series:
        series, recent = sheet.batch.indicators[0], sheet.rows[0].tail(MOST_PERIODS)
        rows = [row | {"indicator": series} for row in recent.to_dict("records")]
    if sheet.batch.is_scorecard:
        headings = (row["indicator"].about["name"] + row["indicator"].display.units for row in rows)
        columns.append(text_column("Indicator", headings))
    periods = {row["period"] for row in rows}
    if len(periods) > 1:
        columns.append(text_column("Period", (row["period"] for row in rows)))
    columns += _figures(sheet, rows)
    columns.append(text_column("Status", (row["status"] for row in rows)))
    runs = [row["periods_running"] for row in rows]
    if sheet.batch.is_scorecard and max(runs) > 1:
        columns.append(
            number_column("Periods running", [run or np.nan for run in runs], number, "none")
        )
    columns[0] = columns[0].model_copy(update={"names_row": True})
    cells = {cell for column in columns for cell in column.cells}
    passage = sheet.paragraphs(
        "focus.sheet-results",
        period=min(periods) if len(periods) == 1 else "",
        blanks=terms.hidden in cells,
        inapplicable="n/a" in cells,
        adjusted=any("crude" in row for row in rows),
        earlier=is_series and len(rows) < len(sheet.rows[0]),
    )
    return captioned_table(passage, columns)


def _figures(sheet: Sheets, rows: list[Row]) -> list[Column]:
    indicators, terms = sheet.batch.indicators, sheet.batch.terms
    sizes = {each.about["denominator"] for each in indicators} - {""}
    lines = {each.about["line"] for each in indicators}
    units = "" if sheet.batch.is_scorecard else terms.display.units
    labels = {
        "events": "Events",
        "denominator": _label(sizes, "Out of"),
        "expected": "Expected",
        "crude": f"Crude{units}",
        "value": f"{'Adjusted' if all('crude' in row for row in rows) else 'Own figure'}{units}",
        "reference": _label({line.removeprefix("the ") for line in lines}, "Benchmark"),
    }
    return [
        text_column(label, (_cell(row, name, row["indicator"]) for row in rows), numeric=True)
        for name, label in labels.items()
        if any(name in row for row in rows)
    ]


def _label(words: set[str], otherwise: str) -> str:
    return capital(*words) if len(words) == 1 and len(*words) <= 20 else otherwise


def _cell(row: Row, name: str, series: SavedIndicator) -> str:
    value, show = row.get(name), series.display.cell
    if value is None or (np.isnan(value) and name == "reference"):
        return "n/a"
    if np.isnan(value):
        return (
            "not shown"
            if row["status"] in ("too few cases", "incomplete")
            else series.about["hidden"]
        )
    if name == "value" and not np.isnan(row["own_low"]):
        return with_interval(show, value, row["own_low"], row["own_high"])
    if name in ("crude", "value", "reference"):
        return show(value)
    return number(value, 1 if value % 1 and value < 1000 else 0)


def how_to_read(sheet: Sheets) -> Prose:
    """The policy, and what every reader of the main report is told."""
    shared = sheet.batch.saved.shared
    reading = shared.get("reading") or sheet.batch.indicators[0].about["reading"]
    source = sheet.paragraphs("focus.part-of", title=shared["title"])
    paragraphs = [" ".join(reading), " ".join([*shared["cautions"], *source])]
    return Prose(paragraphs=paragraphs, style="note")


def _own_rows(sheet: Sheets, columns: dict[str, list[Value]]) -> pd.DataFrame:
    ids = set(sheet.members["unit"])
    at = [position for position, unit in enumerate(columns["unit"]) if unit in ids]
    # As objects, so that whole numbers with blanks among them stay whole.
    return pd.DataFrame(
        {name: [cells[n] for n in at] for name, cells in columns.items()}, dtype=object
    )


def checks(sheet: Sheets) -> Table:
    published = _own_rows(sheet, sheet.batch.saved.shared["outliers"])
    theirs = Counter(zip(published["unit"], published["period"], published["status"], strict=True))
    ours = Counter((row["unit"], row["period"], row["status"]) for row in sheet.latest)
    found = f"{(ours & theirs).total():,} of {theirs.total():,}"
    return checks_table({"Each status is that of the main outliers.csv": (found, ours == theirs)})


def downloads(sheet: Sheets) -> list[Block]:
    """The subject's rows, exactly as the main report saved them."""
    terms, shared = sheet.batch.terms, sheet.batch.saved.shared
    ranks, outliers = (_own_rows(sheet, shared[name]) for name in ("ranks", "outliers"))
    row: Row = {}
    if sheet.by == "unit":
        alone = len(ranks) == 1 and not sheet.batch.is_scorecard
        row = (ranks if alone else sheet.members).iloc[0].to_dict()
    values: dict[str, Value] = {
        "units": len(set(shared["ranks"]["unit"])),
        "units_in_focus": len(sheet.members),
    }
    printed = shared.get("printable", {}) | values | own_names(sheet.name, row, terms)
    if row and ranks.empty and not sheet.batch.is_scorecard:  # it has too few cases
        instead = {"rank": "not ranked", "estimate": "not estimated", "observed": "not shown"}
        printed |= {name: words for name, words in instead.items() if name in shared["ranks"]}
    files = [dataset(terms, "outliers", outliers)]
    if len(ranks):
        files.append(
            dataset(terms, "ranks", ranks, shared["notes"], shared["meanings"], whose=sheet.name)
        )
    return [*files, Results(values=values, printed=printed)]
