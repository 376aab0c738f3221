"""One row per person. Only totals leave this module in a readable form."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logit

from reportkit.data.layout.sheet import Sheet
from reportkit.data.limits import MAX_CELLS, MAX_TERMS, check_limit
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.table import People
from reportkit.data.values.cells import fold, read_cell
from reportkit.data.values.ids import id_key
from reportkit.data.values.numbers import read_numbers, read_shares, require_no_codes
from reportkit.data.values.row_filter import Condition, rows_meeting
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import say
from reportkit.text.words import listed, quoted

_YES = {"yes", "y", "true", "t", "ja", "j", "oui", "si", "sí", "waar", "wahr", "vrai"}
_NO = {"no", "n", "false", "f", "nee", "nein", "non", "onwaar", "falsch", "faux"}
_MOST_CODES = 6  # a column of this few whole numbers is a set of categories
_LEAST_WITHIN = 0.02  # the share of a case-mix column's variance that must lie within units
_FURTHEST_OUT, _LEEWAY = 8, 5  # the ratio of events seen to those predicted, each with so many more
_DESCRIBES_UNITS = (
    "is constant within each unit, or very nearly. It describes the units and not their people, so "
    "it is not case mix: adjusting for it would take away the very differences being ranked. Leave "
    "it out of adjust. To compare like with like, make a category of it and name that as peers."
)
_ABSENT = re.compile(r"[.?*]*|n/?a|nan|null|<na>|#n/a|missing|not (recorded|available)")


def outcome_column(sheet: Sheet, outcome: str) -> tuple[int, str | None]:
    """The column, and the value that is the event where `Status=Dead` names one."""
    name, equals, value = outcome.partition("=")
    if sheet.has(outcome) or not equals:
        return sheet.find(outcome, "outcome"), None
    return sheet.find(name.strip(), "outcome"), value.strip()


def measured_column(sheet: Sheet, settings: Parameters) -> int:
    if settings.score:
        return sheet.find(settings.score, "score")
    return outcome_column(sheet, settings.outcome or "")[0]


def adjust_columns(sheet: Sheet, settings: Parameters) -> list[int]:
    if settings.risk:
        return [sheet.find(settings.risk, "risk")]
    return list(dict.fromkeys(sheet.find_all(settings.adjust, "adjust")))


def yes_or_no(text: str) -> float:
    """1 or 0; NaN for anything else."""
    figure = read_cell(text).figure
    if figure and figure.value in (0, 1):
        return figure.value
    return 1.0 if fold(text) in _YES else 0.0 if fold(text) in _NO else np.nan


def read_outcome(sheet: Sheet, outcome: str) -> np.ndarray:
    """1 for an event, 0 for none, and NaN where the outcome is not recorded."""
    column, event = outcome_column(sheet, outcome)
    codes, texts = sheet.distinct(column)
    if event is not None:
        absent = np.array([_is_absent(text) for text in texts], bool)[codes]
        return np.where(absent, np.nan, rows_meeting(sheet, Condition(column, "=", event)))
    values = np.array([yes_or_no(text) for text in texts])
    for code in np.flatnonzero(np.isnan(values)):
        if read_cell(texts[code]).kind not in ("blank", "missing", "suppressed"):
            options = listed(map(quoted, sheet.quotable(column)), 4, "or") or "that value"
            sheet.refuse(
                sheet.cells.index[codes == code][0],
                column,
                "is not yes or no, 1 or 0, true or false. Name the value that is the event: set "
                f"outcome to {sheet.headings[column]}=VALUE, with {options}.",
            )
    return values[codes]


def read_scores(sheet: Sheet, column: int, settings: Parameters) -> tuple[np.ndarray, list[str]]:
    """NaN where a person has none. With notes on how they were read."""
    reader = RoleReader(sheet, settings, {"score": column})
    numbers = reader.numbers("score")
    # To leave out a `>100` or an `A*` would be to leave out the very highest.
    inexact = numbers.kind.isin(["bounded", "word"])
    problem = "is not an exact number. If it stands for no score, empty it or use where."
    sheet.require(~inexact, column, problem)
    if numbers.value.nunique() == 2:  # its mean is a count, which may have to be withheld
        sheet.refuse_column(column, "has only two values, so it is no score. Give it as outcome.")
    require_no_codes(sheet, column, numbers.value)
    return numbers.value.to_numpy(float), reader.notes


def _is_absent(text: str) -> bool:
    """Stricter than for numbers: `None`, `Unknown`, `Closed` and `ND` can all be categories."""
    return bool(_ABSENT.fullmatch(fold(text)))


def read_covariate(sheet: Sheet, column: int) -> pd.Series:
    """Return categories in order, which may be numbers. It is NaN where a person has no value."""
    codes, texts = sheet.distinct(column)

    if _is_numeric(texts):
        firsts = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
        numbers = read_numbers(distinct := sheet.take(firsts), column)
        inexact = numbers.kind.isin(["bounded", "word"])
        distinct.require(~inexact, column, "is not an exact number, as the rest of the column is.")
        values = sheet.by_row(pd.Categorical(numbers.value), codes)
        if len(values.cat.categories) > _MOST_CODES:  # among categories, a code is one more
            require_no_codes(sheet, column, values.astype(float))
        return values
    what = f"categories in {sheet.named([column])}"
    check_limit(sheet.file_name, len(texts), 5 * MAX_TERMS, what)
    keys = [None if _is_absent(text) else id_key(text.lower()) for text in texts]
    answers = np.array([np.nan if key is None else yes_or_no(key) for key in keys])
    if np.isnan(answers).sum() == keys.count(None):
        return sheet.by_row(pd.Categorical(answers), codes)
    spelling = dict(sorted(zip(keys, texts, strict=True), key=lambda pair: pair[1], reverse=True))
    return sheet.by_row(pd.Categorical([key and spelling[key] for key in keys]), codes)


def read_risks(sheet: Sheet, column: int, outcome: np.ndarray) -> pd.Series:
    """Return the log odds of each person's risk, which is a share or a percentage."""
    risks, name = read_shares(sheet, column), sheet.named([column])
    known = risks.notna().to_numpy() & ~np.isnan(outcome)
    risk, happened = risks.to_numpy()[known], outcome[known]
    if len(inner := risk[(risk > 0) & (risk < 1)]) == 0:
        sheet.refuse_column(column, "holds no risks between 0 and 1.")
    seen, due = happened.sum() + _LEEWAY, risk.sum() + _LEEWAY
    if max(seen / due, due / seen) > _FURTHEST_OUT:
        raise InputError(
            f"In {sheet.file_name}, the risks in {name} average {risk.mean():.2%}, which is far "
            "from how often the outcome happened. Give the risk of that outcome, as a share such "
            "as 0.005 or with a sign, as 0.5%."
        )
    centred = (risk - risk.mean()) * (happened - happened.mean())
    if centred.sum() < -3 * np.linalg.norm(centred):
        raise InputError(
            f"In {sheet.file_name}, people with a higher {name} had the outcome less often. It may "
            "be the chance of the opposite, such as of surviving: give the risk of the outcome."
        )
    # A risk that is printed as 0 or 1 has been rounded.
    risks = risks.clip(inner.min() / 2, (1 + inner.max()) / 2)
    return pd.Series(logit(risks), dtype="category")


def _is_numeric(texts: pd.Series) -> bool:
    """By its distinct values: `1`, `2` and `Other` are categories; ages with one `90+` are not."""
    kinds = Counter(read_cell(text).kind for text in texts[:2000])
    others = kinds["word"] + kinds["garbled"] + kinds["bounded"]
    return kinds["number"] > (max(others, 10) if others else 0)


def read_clusters(sheet: Sheet, column: int) -> np.ndarray:
    """A number for each row's cluster. A row with none stands alone."""
    codes, texts = sheet.distinct(column)
    keys = pd.Series([None if _is_absent(text) else id_key(text) for text in texts], dtype="str")
    numbers = pd.factorize(keys, sort=True)[0][codes]
    return np.where(numbers < 0, len(texts) + np.arange(len(codes)), numbers)


def gather_people(
    sheet: Sheet, rows: pd.DataFrame, settings: Parameters
) -> tuple[People, list[str]]:
    """Return the people, pooled by unit and case mix, with that as a design; and notes.

    `rows` has `unit`, any `cluster`, each covariate under its column's number, and `outcome`.
    Units under the small-count rule have no say in how a column is coded: their size is withheld.
    """
    fewest, outcome = settings.small_count_rule, rows["outcome"].to_numpy()
    keys = rows if settings.score else rows.drop(columns="outcome")
    pattern = np.zeros(len(keys), np.int64)
    for _, key in keys.items():  # sorted codes make an order that owes nothing to the file's
        coded = pd.Categorical(key)
        if (int(pattern.max()) + 1) * (len(coded.categories) + 1) > 2**62:
            pattern = np.unique(pattern, return_inverse=True)[1]
        pattern *= len(coded.categories) + 1
        pattern += coded.codes
        pattern += 1  # a gap has the code -1
    _, first, pattern = np.unique(pattern, return_index=True, return_inverse=True)
    pooled, trials = keys.iloc[first], np.bincount(pattern).astype(float)
    owner = pooled["unit"].to_numpy(np.intp)
    weight = trials * (np.bincount(owner, trials) >= fewest)[owner]
    terms: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # each row's code, and each code's value
    notes, headings = [], []
    for column in adjust_columns(sheet, settings):
        codes = pooled[column].cat.codes.to_numpy()
        counts = _unit_by_code(pooled[column], owner, weight)
        totals = counts.sum(axis=0)[:-1]
        new, categories = _terms(sheet, column, pooled[column].cat.categories, totals)
        notes.append(say("read.case_mix", column=sheet.named([column]), categories=categories))
        rare = [t for t in new if settings.score and _singles_out(new[t][codes], trials, fewest)]
        if rare:
            new = {name: term for name, term in new.items() if name not in rare}
            notes.append(say("read.rare_categories", column=sheet.named([column]), fewest=fewest))
        if _is_constant_within_units(counts, totals, new.values()):
            sheet.refuse_column(column, _DESCRIBES_UNITS)
        terms |= {name: (codes, values) for name, values in new.items()}
        headings += [sheet.headings[column]] * len(new)
        check_limit(sheet.file_name, len(terms), MAX_TERMS, "case-mix terms")
    check_limit(sheet.file_name, len(pooled) * len(terms), MAX_CELLS, "case-mix values")
    design = np.empty((len(pooled), len(terms)))
    for block in (slice(start, start + 8192) for start in range(0, len(pooled), 8192)):  # in cache
        for position, (codes, values) in enumerate(terms.values()):
            design[block, position] = values.take(codes[block])
    score = outcome[first] if settings.score else None
    events = np.bincount(pattern, outcome).astype(float) if score is None else score * trials
    cluster = None
    if settings.cluster:
        cluster = pooled.groupby(["unit", "cluster"]).ngroup().to_numpy(np.intp)
    people = People(owner, events, trials, design, tuple(terms), cluster, score, tuple(headings))
    return people, notes


def _unit_by_code(values: pd.Series, unit: np.ndarray, weight: np.ndarray) -> csr_array:
    """Return the people of each unit in each category, and last those with a gap."""
    starts = np.searchsorted(unit, np.arange(unit[-1] + 2))  # rows are in order of unit
    places, gap = values.cat.codes.to_numpy().astype(np.intp), len(values.cat.categories)
    places[places < 0] = gap
    return csr_array((weight, places, starts), (len(starts) - 1, gap + 1))


def _singles_out(term: np.ndarray, people: np.ndarray, fewest: int) -> bool:
    """Whether all but a few people share one value, so that its coefficient is their scores."""
    sharing = np.bincount(pd.factorize(term)[0] + 1, people)[1:]
    return sharing.sum() - sharing.max() < fewest


def _terms(
    sheet: Sheet, column: int, levels: pd.Index, people: np.ndarray
) -> tuple[dict[str, np.ndarray], int | None]:
    """Return the column's terms, as a value for each of its codes and last NaN for a gap; and its
    number of categories, if it is not taken as a number."""
    heading, seen = sheet.headings[column], np.flatnonzero(people)
    if len(seen) <= 1:
        return {}, len(seen)
    names = levels[seen]
    if levels.dtype.kind == "f":
        if not (2 < len(seen) <= _MOST_CODES and (names.to_numpy() % 1 == 0).all()):
            return {heading: np.append(levels, np.nan)}, None
        names = names.astype(int)
    check_limit(sheet.file_name, len(seen), MAX_TERMS, f"categories in {sheet.named([column])}")
    terms = {
        f"{heading}: {name}": np.append(np.arange(len(levels)) == code, np.nan)
        for code, name in zip(seen, names, strict=True)
        if code != people.argmax()
    }
    return terms, len(seen)


def _is_constant_within_units(
    counts: csr_array, totals: np.ndarray, terms: Iterable[np.ndarray]
) -> bool:
    """Return whether nearly all the variance of a column's terms lies between the units."""
    known = np.maximum(counts @ np.append(np.ones(len(totals)), 0), 1)
    between = whole = 0.0
    for values in terms:
        term = values[:-1] - np.average(values[:-1], weights=totals)
        between += np.sum((counts @ np.append(term, 0)) ** 2 / known)
        whole += totals @ term**2
    return whole - between < _LEAST_WITHIN * whole
