"""What published hierarchies say of an area: its level by its code, and whether it is a country."""

import re
from functools import cache

import pandas as pd
from babel.core import Locale, get_global

from reportkit.data.layout.sheet import Sheet
from reportkit.data.publishers.us_census import names_by_code
from reportkit.data.values.ids import among, are_counties

# The UK's codes begin with their kind of area. Largest first; any other kind is a local one.
_UK_KINDS = {
    "K02 K03 K04": 0,
    "E92 N92 S92 W92": 1,
    "E12 E40": 2,
    "E47 E54 S08 W11": 3,
    "E02 E05 S02 S13 W02 W05": 5,
    "E01 S01 W01": 6,
}
_UK_LEVELS = {kind: level for kinds, level in _UK_KINDS.items() for kind in kinds.split()}
_UK_REGION, _UK_LOCAL = 2, 4
_UK_COUNTIES = {"E10": "E07", "E11": "E08", "E13": "E09"}  # each above that kind of district
_NOT_COUNTRIES = {"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"}
_OTHER_NAMES = (
    "england,wales,scotland,northern ireland,england and wales,england & wales,great britain,uk,"
    "us,u.s,usa,united states of america,nederland,deutschland,korea,turkey,czech republic"
)


def contains_others(sheet: Sheet, column: int) -> pd.Series:
    """By a column of codes: 1 for an area above others, 0 for one at the lowest level, else NaN."""
    codes, words = sheet.text(column).str.removesuffix(".0"), sheet.words(column)
    level: pd.Series = pd.Series(float("nan"), codes.index)
    if (is_uk := codes.str.fullmatch(r"[EKNSW]\d{8}")).any():
        return _among_uk_areas(codes, is_uk)
    if (is_census := codes.str.fullmatch(r"\d{3}\w{4}US\w*")).any():
        level = codes[is_census].str[:3].astype(int).clip(upper=60)  # 040 is a state, 050 a county
    elif _are_fips(sheet, column, codes):
        level = 1 - codes[codes.str.isdigit()].str.fullmatch(r"0*\d\d?(000)?").astype(int)
    elif "fips" in words:
        level = 1 - codes[codes.str.isdigit()].str.fullmatch("0+").astype(int)
    elif re.search(r"\b(nuts|itl|geo)", words):
        nuts = codes[codes.str.fullmatch("[A-Z]{2}[0-9A-Z]{0,3}")]
        above = {code[:end] for code in nuts.unique() for end in range(2, len(code))}
        level = 1 - nuts.isin(above).astype(int) if nuts.isin(above).any() else level
    return (level < level.max()).astype(float).where(level.notna()).reindex(codes.index)


def _are_fips(sheet: Sheet, column: int, codes: pd.Series) -> bool:
    distinct = codes.drop_duplicates()
    if not distinct.str.isdigit().any():  # the list of counties is slow to load
        return False
    known = among(distinct.str.zfill(5), pd.Series([*names_by_code("counties")]))
    are_known = known.sum() > 4 and known.mean() > 0.8
    return are_known or are_counties(sheet, column, distinct.tolist())


def _among_uk_areas(codes: pd.Series, is_uk: pd.Series) -> pd.Series:
    kind = codes[is_uk].str[:3]
    two_tier = {upper: 3 for upper, lower in _UK_COUNTIES.items() if (kind == lower).any()}
    level = kind.map(_UK_LEVELS | two_tier).fillna(_UK_LOCAL)
    # Wales ranks beside England's regions, but not beside its districts or its hospitals.
    above = (level < level.groupby(kind.str[0]).transform("max")) | (level == 0)
    if level.max() > _UK_REGION or codes[~is_uk].nunique() > codes[is_uk].nunique():
        above |= level <= _UK_REGION
    return above.astype(float).reindex(codes.index)


def is_country_code(codes: pd.Series) -> pd.Series:
    """ISO 3166's three letters."""
    return codes.isin([c for c in get_global("territory_aliases") if len(c) == 3 and c.isalpha()])


@cache
def country_names() -> frozenset[str]:
    named = Locale("en").territories.items()
    names = [name for code, name in named if code.isalpha() and code not in _NOT_COUNTRIES]
    return frozenset([*map(str.lower, names), *_OTHER_NAMES.split(",")])


@cache
def us_names(layer: str) -> frozenset[str]:
    """The names of the `states` or the `counties`."""
    return frozenset(map(str.lower, names_by_code(layer).values()))
