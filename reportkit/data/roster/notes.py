"""Columns that qualify a unit's value: its note or reply, its completeness and its peers."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import pandas as pd

from reportkit.analyst import tell_analyst
from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.case_mix import read_covariate
from reportkit.data.roster.labels import PERIOD, Labelled, key_names, period_columns
from reportkit.data.small_counts import Rounding
from reportkit.data.table import UnitTable
from reportkit.data.values.cells import fold, split_list
from reportkit.data.values.ids import id_key, read_ids
from reportkit.data.values.numbers import read_shares
from reportkit.errors import InputError
from reportkit.text import paragraphs, say
from reportkit.text.words import listed, quoted

FEWEST_IN_GROUP = 4  # of peers, with the unit that is judged
_NO_NOTE = re.compile(r"\W*|#?n/?a|nan|null|none|nil", re.IGNORECASE)


def read_notes(sheet: Sheet, column: int) -> pd.Series:
    sheet.require_known(column)
    codes, texts = sheet.distinct(column)
    texts = texts.mask(texts.map(_NO_NOTE.fullmatch).notna(), "")
    return sheet.by_row(texts.array, codes)


def _by_unit(
    source: Labelled, role: str, read: Callable[[Sheet, int], pd.Series], has_periods: bool
) -> pd.DataFrame:
    """Return the distinct values of a role's column, or of one a period, with whose they are."""
    sheet, name = source.sheet, getattr(source.settings, role)
    keys = source.labels[key_names(source.everyone)]
    if PERIOD in name and has_periods and "period" not in keys:
        columns = period_columns(sheet, name, role).items()
        rows = pd.concat(keys.assign(period=p, **{role: read(sheet, c)}) for p, c in columns)
    else:
        rows = keys.assign(**{role: read(sheet, sheet.find(name, role))})
    return rows[rows["unit"] != ""].drop_duplicates()


def with_completeness(units: pd.DataFrame, source: Labelled) -> pd.DataFrame:
    """Return the units with `complete`, from 0 to 1: the mean of their rows, or NaN if blank."""
    rows = _by_unit(source, "complete", read_shares, "period" in units)
    keys = key_names(rows)
    shares = rows.groupby(keys)["complete"].mean().reindex(units.set_index(keys).index)
    return units.assign(complete=shares.to_numpy() * units.get("complete", 1))


def with_peers(table: UnitTable, source: Labelled) -> UnitTable:
    """Return the table with `peer` in `units`: a group's name, or a number. NaN is a gap."""
    sheet, settings, measure = source.sheet, table.settings, table.measures[0]
    if not (name := settings.peers):
        return table
    heading = sheet.headings[sheet.find(name, "peers")]
    own = (measure.columns.get(role, "") for role in ("events", "estimate", "outcome", "score"))
    if any(heading in (whole, *whole.split(" + ")) for whole in own):
        raise InputError(f"peers cannot be {quoted(heading)}, which is the very figure compared.")
    rows = _by_unit(source, "peers", _read_peers, False).dropna().rename(columns={"peers": "peer"})
    keys = key_names(rows)
    rows = table.units[table.in_latest][keys].merge(rows)
    if len(twice := rows[rows.duplicated(keys)]):
        raise InputError(
            f"In {sheet.file_name}, {quoted(heading)} differs between the rows of "
            f"{quoted(twice['unit'].iloc[0])}. For peers, it must have one value for each unit."
        )
    peers = rows["peer"]
    if peers.dtype.kind == "f" and (peers % 1 == 0).all():
        if peers.nunique() <= len(peers) / FEWEST_IN_GROUP:  # such as tenths, or regions' codes
            peers = peers.astype(int).astype("str")
        elif settings.small_count_rule > 1:  # it may be a count
            peers = Rounding(0, settings.round_counts).nearest(peers)
    measure = replace(measure, columns=measure.columns | {"peers": heading})
    units = table.units.merge(rows.assign(peer=peers), "left")
    return replace(table, units=units, measures=(measure,))


def _read_peers(sheet: Sheet, column: int) -> pd.Series:
    if column in sheet.numeric:
        values = read_covariate(sheet, column)
        return values.astype(values.cat.categories.dtype)
    groups = read_ids(sheet, [column])
    return groups.mask(groups.map(_NO_NOTE.fullmatch).notna())


def with_notes(table: UnitTable, source: Labelled) -> UnitTable:
    """Return the table with a column `note` in `units` and `excluded`."""
    if not (name := table.settings.note):
        return table
    rows = _by_unit(source, "note", read_notes, bool(table.periods))
    if table.measures[0].people and rows.duplicated(key_names(rows)).any():
        source.sheet.refuse_column(
            source.sheet.find(name),
            "differs from person to person, so it may describe them, and cannot be published. Give "
            "every row of a unit the same note, or leave out note.",
        )
    return noted(table, rows)


def noted(table: UnitTable, rows: pd.DataFrame) -> UnitTable:
    """`rows` has `note`, `unit` and perhaps `period`. A unit's several notes are all kept."""
    keys = key_names(rows)
    rows = rows[rows["note"] != ""].drop_duplicates().sort_values("note")
    notes = rows.groupby(keys)["note"].agg(_joined)

    def add(frame: pd.DataFrame) -> pd.DataFrame:
        found = notes.reindex(frame.set_index(keys).index)
        return frame.assign(note=found.astype("str").fillna("").array)

    # Whoever is left out of a table of people may be one person.
    excluded = table.excluded if table.measures[0].people else add(table.excluded)
    return replace(table, units=add(table.units), excluded=excluded)


def _joined(notes: pd.Series) -> str:
    *others, last = notes
    return " ".join([*(n if n[-1] in ".!?" else f"{n}." for n in others), last])


def notes_by_unit(rows: pd.DataFrame, latest: str) -> pd.Series:
    """Return, by id, all of a unit's notes as one. Any that is not on `latest` says its periods."""
    rows = rows[rows["note"].fillna("") != ""].reindex(columns=["unit", "note", "period"])
    periods = rows.fillna({"period": latest}).groupby(["unit", "note"], sort=False)["period"]
    found = periods.agg(list).reset_index()
    dated = [
        note if latest in some else f"{listed(dict.fromkeys(some), 12)}: {note}"
        for note, some in zip(found["note"], found["period"], strict=True)
    ]
    return found.assign(note=dated).groupby("unit")["note"].agg(_joined)


def withhold_notes(table: UnitTable, hidden: Collection[str]) -> UnitTable:
    """Return the table without the notes that could give a count away, in whatever words.

    `hidden` has the ids of the units with such a count. Their notes are held back, in any period,
    as are those that name them, and those of rows left out, which may be small or a total. The
    analyst is told, and may name in `release_notes` the units whose notes are safe.
    """
    if "note" not in table.units or not (hidden or table.settings.small_count_rule > 1):
        return table
    units, words = table.units, say("note.withheld")
    everyone = pd.concat([units, table.excluded]).filter(["unit", "name"]).drop_duplicates()
    keys = everyone.map(id_key)
    typed = split_list(table.settings.release_notes, lambda name: id_key(name) in keys.to_numpy())
    released = everyone["unit"][keys.isin(list(map(id_key, typed))).any(axis=1)]
    names = everyone[everyone["unit"].isin(hidden)].to_numpy().ravel()
    # A short code, such as A or 2, is a word or a number in many a note that names nobody.
    named = sorted({re.escape(fold(name)) for name in names if len(name) > 2})
    naming = re.compile(rf"(?<!\w)({'|'.join(named)})(?!\w)" if named else "(?!)")
    held = []

    def without(rows: pd.DataFrame, theirs: pd.Series | bool) -> pd.DataFrame:
        if "note" not in rows:
            return rows
        notes = rows["note"].fillna("")
        names_one = notes.isin([note for note in notes.unique() if naming.search(fold(note))])
        unsafe = (theirs | names_one) & ~notes.isin(["", words]) & ~rows["unit"].isin(released)
        held.append(rows[unsafe])
        return rows.assign(note=notes.mask(unsafe, words))

    units = without(units, units["unit"].isin(hidden))
    table = replace(table, units=units, excluded=without(table.excluded, True))
    rows = pd.concat(held).drop_duplicates(["unit", "note"])
    tell_analyst(paragraphs("note.held-back", rows=rows.to_dict("records")))
    return table
