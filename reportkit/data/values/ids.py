"""Units' ids and names: one spelling for each, and matching what a user types to them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import FOOTNOTE_SIGNS, NOTE_REFERENCE, fold, split_list, tidy
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import Names
from reportkit.text.words import listed, quoted

JOINER = " / "  # between the parts of a compound id

_DIGITS = re.compile(r"([0-9]+)(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+")  # an id that a spreadsheet took for a number
_AS_TEXT = re.compile(r'="([0-9A-Za-z -]+)"|\'([0-9]+)')  # how spreadsheets are made to keep zeros
_NUMBERED_NOTE = re.compile(r" ?[(\[]([0-9]{1,2}(?:, ?[0-9]{1,2})*|[a-z])[)\]]$")


@lru_cache(maxsize=50_000)  # each indicator and each sheet has the same ids
def id_key(text: str) -> str:
    """What two spellings of one id share: `1001`, `01001` and `1001.0`; `Leeds` and `LEEDS`."""
    return JOINER.join(map(_part_key, tidy(text).split(JOINER)))


def _part_key(text: str) -> str:
    if text.isdigit() and text.isascii():
        return text.lstrip("0") or "0"
    folded = fold(text)
    if digits := _DIGITS.fullmatch(folded):
        return digits[1].lstrip("0") or "0"
    is_code = " " not in text and not text.isalpha() and text not in (text.lower(), text.upper())
    # `a` beside `A`, and codes such as `0Ab3`, differ by their case alone.
    return text if len(text) == 1 or (is_code and re.search(r"\d\D", text)) else folded.rstrip(".")


def among(texts: pd.Series, values: pd.Series) -> pd.Series:
    """Return `texts.isin(values)`, for thousands of values: pandas converts those one at a time."""
    found = pc.is_in(*(pa.array(column.astype("str")) for column in (texts, values)))
    return pd.Series(np.asarray(found), texts.index)


def sort_key(text: str) -> str:
    """Orders ids as text, but digit-only ones by value, so that padding makes no difference."""
    return JOINER.join(p.zfill(30) if p.isdigit() else p for p in id_key(text).split(JOINER))


def read_names(sheet: Sheet, column: int) -> pd.Series:
    """A column of labels, without their footnote marks."""
    sheet.require_known(column)
    codes, texts = sheet.distinct(column)
    return sheet.by_row(pd.array(_without_notes(sheet, texts.tolist()), dtype="str"), codes)


def read_ids(sheet: Sheet, columns: Sequence[int]) -> pd.Series:
    """Each row's id, in one spelling for each unit. A row without one has ""."""
    parts = [_one_spelling(sheet, column) for column in columns]
    joined = parts[0]
    for part in parts[1:]:
        joined = joined + JOINER + part
    return joined.where(joined != JOINER * (len(parts) - 1), "")


def _one_spelling(sheet: Sheet, column: int) -> pd.Series:
    sheet.require_known(column)
    codes, texts = sheet.distinct(column)
    spellings = [_bare_digits(text) for text in _without_notes(sheet, texts.tolist())]
    if are_counties(sheet, column, spellings):
        spellings = [text.zfill(5) if text.isdigit() else text for text in spellings]
    keys = [id_key(text) for text in spellings]
    uses = np.bincount(codes, minlength=len(texts))
    # The fullest padding wins, or else the commonest spelling, or else the plainest.
    merit = [
        (len(s) if s.isdigit() else n, s.isascii(), s not in (s.upper(), s.lower()), -len(s))
        for s, n in zip(spellings, uses.tolist(), strict=True)
    ]
    ranked = sorted(zip(merit, spellings, keys, strict=True))
    best = {key: spelling for _, spelling, key in ranked}
    return sheet.by_row(pd.array([best[key] for key in keys], dtype="str"), codes)


def _bare_digits(text: str) -> str:
    if _GROUPED.fullmatch(text):
        return text.replace(",", "")
    match = _DIGITS.fullmatch(text) or _AS_TEXT.fullmatch(text)
    return match[match.lastindex or 1] if match else text


def are_counties(sheet: Sheet, column: int, ids: Iterable[str]) -> bool:
    """Whether ids are US county FIPS codes, by their form and by the heading or a leading zero."""
    texts = [text for text in ids if text]
    codes = [text for text in texts if text.isascii() and text.isdigit()]
    likely = [code for code in codes if len(code) <= 5 and 1000 < int(code[:5]) < 79_000]
    if not likely or len(likely) < 0.6 * len(texts) or max(map(len, codes)) > 5:
        return False
    words = sheet.words(column)
    if re.search("fips|geo ?id", words) or any(len(c) == 5 and c[0] == "0" for c in likely):
        return True
    # County codes go up in twos from 001, to leave room for new counties.
    return "county" in words and sum(int(code) % 2 for code in likely) > 0.8 * len(likely)


def _without_notes(sheet: Sheet, texts: Iterable[str]) -> list[str]:
    # `Ward (2)` keeps its number unless a note below the table starts with it.
    explained = {m[1] for line in sheet.footer if (m := re.match(r"\W?(\w{1,2})\W", line))}

    def bare(text: str) -> str:
        match = _NUMBERED_NOTE.search(text) if explained else None
        if match and match[1].split(",")[0] in explained:
            text = text[: match.start()]
        return NOTE_REFERENCE.sub("", text).rstrip(FOOTNOTE_SIGNS + " ") or text

    return [bare(text) for text in texts]


def distinguish_names(units: pd.DataFrame) -> pd.Series:
    """Names, with the group or the id added where different units share one."""
    names = units["name"]
    if not names.duplicated().any():
        return names
    for extra in [column for column in ("group", "unit") if column in units]:
        longer = units["name"] + " (" + units[extra] + ")"
        shared = units["unit"].groupby(names).transform("nunique") > 1
        unclear = units["unit"].groupby(longer).transform("nunique") > 1
        unclear = (unclear | (units[extra] == "")).groupby(units["name"]).transform("any")
        names = names.where(~shared | unclear, longer)
    return names


def renamed(labels: pd.DataFrame, changes: Mapping[str, str]) -> pd.DataFrame:
    """Ids and names with corrections made, all at once, so that two can be swapped."""
    found = {c: {text: id_key(text) for text in labels[c].unique()} for c in ("unit", "name")}
    new = {id_key(old): tidy(text) for old, text in changes.items()}
    for old in changes:
        if not any(id_key(old) in keys.values() for keys in found.values()):
            hint = did_you_mean(old, [*found["name"], *found["unit"]][:20_000])
            raise InputError(f"rename: no unit has the id or name {quoted(old)}.{hint}")
    columns = {}
    for column, keys in found.items():
        # A new id that is already in use keeps that spelling, so that the two join up.
        in_use = {key: text for text, key in keys.items() if key not in new}
        to = {t: in_use.get(id_key(new[key]), new[key]) for t, key in keys.items() if key in new}
        columns[column] = labels[column].map(to).fillna(labels[column]).astype("str")
    return labels.assign(**columns)


def match_units(
    typed: Names | None, units: pd.DataFrame, parameter: str = "focus", groups: bool = False
) -> list[str]:
    """The ids of the units that a user named, by id or by name; with `groups`, by group too."""
    if not typed:
        return []
    columns = ["unit", "name", *(["group"] if groups and "group" in units else [])]
    units = units[columns].drop_duplicates()
    lookups: dict[str, dict[str, dict[str, None]]] = {column: {} for column in columns}
    for column, lookup in lookups.items():
        for text, unit in zip(units[column].tolist(), units["unit"].tolist(), strict=True):
            lookup.setdefault(id_key(text), {})[unit] = None
    found: dict[str, None] = {}
    for name in split_list(typed, lambda text: any(id_key(text) in x for x in lookups.values())):
        column = next((c for c in columns if id_key(name) in lookups[c]), "")
        if not column:
            known = pd.unique(units[columns].to_numpy().ravel()).tolist()
            longer = [text for text in known if fold(name) in fold(text)]
            hint = did_you_mean(name, longer[:1000] or known[:20_000]) or (
                f" Did you mean {listed(map(quoted, longer), 3, 'or')}?" if longer else ""
            )
            raise InputError(f"{parameter}: no unit has the id or name {quoted(name)}.{hint}")
        ids = lookups[column][id_key(name)]
        if column == "name" and len(ids) > 1:
            raise InputError(
                f"{parameter}: {len(ids)} units are named {quoted(name)}. "
                f"Give an id: {listed(map(quoted, ids), last='or')}."
            )
        found |= ids
    return list(found)
