"""What a table's own figures and words show about how its columns belong together."""

import re

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.rate_scale import SCALES, rounding_step

_SAID_ADJUSTED = r"(?<!un)(?<!un-)(?<!not )(?<!non-)(adjusted|standardi[sz]ed|\badj\b|ageadj)"
ADJUSTED = re.compile(rf"{_SAID_ADJUSTED}|\b(asr|asmr|easr|dsr|isr|smr|sir|shmi|hsmr|aamr|ramr)\b")
_NOT_CONFIDENCE = re.compile(
    r"control|funnel|alert|alarm|warning|sigma|\d ?sd\b|threshold|quartile|percentile|\bod\b"
)
_LOW = re.compile(r"\b(lower|low|lo|lcl|lci|ll|lb)(\b|ci|cl|\d)")
_HIGH = re.compile(r"\b(upper|high|hi|ucl|uci|ul|ub)(\b|ci|cl|\d)")
_ROWS = 200


def some_rows(sheet: Sheet) -> Sheet:
    """A few hundred from all through the table."""
    return sheet.take(np.random.default_rng(0).random(len(sheet)) < _ROWS / len(sheet))


def figures_in(sheet: Sheet, column: int) -> pd.Series:
    is_count = bool(sheet.text(column).str.fullmatch("[0-9]+").any())
    return read_numbers(sheet, column, is_count, strict=False).value


def limit_pairs(sheet: Sheet) -> list[tuple[int, int]]:
    """Columns named as a lower limit and an upper, unless they are named as control limits."""
    words = {column: sheet.words(column) for column in sheet.numeric}
    words = {column: text for column, text in words.items() if not _NOT_CONFIDENCE.search(text)}
    lows = [column for column, text in words.items() if _LOW.search(text)]
    highs = [column for column, text in words.items() if _HIGH.search(text)]
    # `Low birth weight / 95% CI - High` is an upper limit.
    lows = [c for c in lows if c not in highs or not _HIGH.search(sheet.own[c].lower())]
    pairs = []
    for high in highs:
        stem, numbers = _HIGH.sub("", words[high]), re.findall(r"\d+", words[high])
        same = [c for c in lows if abs(c - high) < 4 and re.findall(r"\d+", words[c]) == numbers]
        if same := [c for c in same if c != high]:
            low = min(same, key=lambda c: (_LOW.sub("", words[c]) != stem, c > high, abs(c - high)))
            pairs.append((low, high))
    return pairs


def is_interval(estimate: pd.Series, low: pd.Series, high: pd.Series) -> bool:
    """Whether it lies mid-interval, on some usual scale. Between control limits it wanders."""
    rows = pd.concat([estimate, low, high], axis=1).dropna().to_numpy()
    rows = rows[rows[:, 1] < rows[:, 2]]
    if not len(rows):
        return False
    x, lo, hi = rows.T
    centres = [(lo + hi) / 2]
    if lo.min() >= 0:
        centres.append(np.sqrt(lo * hi))
        whole = 1 if hi.max() <= 1 else 100
        if hi.max() <= whole:
            centres.append(whole - np.sqrt((whole - lo) * (whole - hi)))
    step = np.where((rows % 1 == 0).all(axis=1), 1, rounding_step(estimate))
    slack = 0.08 * (hi - lo) + np.minimum(step, 0.25 * (hi - lo))
    near = (np.min(centres, axis=0) - slack <= x) & (x <= np.max(centres, axis=0) + slack)
    return bool((near & (lo <= x) & (x <= hi)).mean() >= 0.9)


def disagrees(printed: pd.Series, ours: pd.Series) -> pd.Series:
    """Beyond the last printed place, which allows for rates that were cut short, not rounded."""
    return (printed - ours).abs() > rounding_step(printed, 0.8) * 1.001 + 1e-6 * ours


def crude_fit(printed: pd.Series, rate: pd.Series) -> tuple[int, float]:
    """The likeliest scale of a printed column, and how often it then equals a rate of counts."""
    # Rates of none or all fit many a column, as do rates printed to a digit or so.
    telling = printed.notna() & (rate > 0) & (rate != 1) & np.isfinite(rate)
    printed, rate = printed[telling], rate[telling]
    if len(printed) < 2 or (middle := printed.median()) < 5 * rounding_step(printed):
        return 1, 0
    typical = rate.median()
    scale = min(SCALES, key=lambda scale: abs(typical * scale - middle))
    return scale, 1 - float(disagrees(printed, rate * scale).mean())


def signs_of_adjustment(sheet: Sheet) -> list[int]:
    """Columns of adjusted or expected rates, and columns whose cells say that the values are so."""

    def shows_it(column: int) -> bool:
        if column not in sheet.numeric:
            texts = sheet.cells[column].unique()[:_ROWS]
            return any(re.search(_SAID_ADJUSTED, text.lower()) for text in texts)
        words = sheet.words(column)
        return bool(ADJUSTED.search(words) or re.search(r"(expected|predicted)(?!.*rank)", words))

    return list(filter(shows_it, sheet.columns))


def other_rates(sheet: Sheet, events: int, size: int) -> list[int]:
    """Published figures, with an interval or headed plainly, that these counts do not give."""
    rows = some_rows(sheet)
    counts = figures_in(rows, events), figures_in(rows, size)
    found = [c for c in sheet.numeric if re.fullmatch(r"(value|rate)( per .*)?", sheet.words(c))]
    for low, high in limit_pairs(sheet):
        limits = figures_in(rows, low), figures_in(rows, high)
        near = {*range(low - 3, high + 2)} & {*sheet.numeric} - {low, high}
        found += [column for column in near if is_interval(figures_in(rows, column), *limits)]

    def is_crude(column: int) -> bool:
        either = (counts[0], counts[1] - counts[0])
        return any(crude_fit(figures_in(rows, column), x / counts[1])[1] >= 0.5 for x in either)

    is_checkable = (counts[0] > 0).sum() > 1
    return [c for c in sorted({*found} - {events, size}) if is_checkable and not is_crude(c)]
