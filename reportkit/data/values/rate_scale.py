"""Whether a column of rates is in proportions, percentages, or per some other number."""

import re

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.numbers import Numbers
from reportkit.errors import InputError
from reportkit.text.words import scale_words

SCALES = (1, 100, 1_000, 10_000, 100_000, 1_000_000)

_PERCENT = re.compile(r"%|\bper ?cent|\bpct\b|perc\b|prozent|pourcent|porcent")
_PER = re.compile(r"(?:\bper|\bpro|\bpour|/) ?(?:(1(?:[, ']?0){2,6})(k?)|(thousand|million))\b")
_MULTIPLE = re.compile(
    r"(?:[(\[,] ?|\bin )(?:in |[x×] ?)?(?:(thousands?|['’]?000['’]?s?|1[, ]?000['’]?s?)|millions?)"
    r"(?: of [a-z ]+)?[)\]]?$|\b(thousands|000s)$|\bmillions$"
)


def rounding_step(values: pd.Series, share: float = 1) -> float:
    """The last decimal place that a column, or this `share` of it, uses: 0.1 for 32.4."""
    known = values.dropna().to_numpy()
    fits = (np.isclose(known, known.round(d), rtol=1e-12, atol=0).sum() for d in range(9))
    exact = (d for d, count in enumerate(fits) if count >= share * len(known))
    return 10.0 ** -next(exact, 9)


def stated_scale(words: str) -> float | None:
    if per := _PER.search(words):
        if per[3]:
            return 1e3 if per[3] == "thousand" else 1e6
        return float(re.sub(r"\D", "", per[1])) * (1000 if per[2] else 1)
    return 100 if _PERCENT.search(words) else None


def stated_multiple(words: str) -> int:
    """What one stands for under a heading such as `Population (thousands)`."""
    match = _MULTIPLE.search(words)
    if not match or re.search(r"\d[, ]$", words[: match.start() + 1]):  # `per 100,000`
        return 1
    return 1_000 if match.lastindex else 1_000_000


def settle_scale(
    sheet: Sheet, column: int, rates: Numbers, size: pd.Series, bounded: bool, per: float | None
) -> tuple[float, str]:
    """Return the scale of rates given with their denominators, and the evidence for `read.scale`.

    `bounded` says that the denominators are trials, so that no rate can pass its scale.
    """
    if rates.percent:
        return 100, "signs"
    if per is None and rates.value.isna().all():  # every row is left out, and says why
        return 100, "empty"
    usable = (rates.value > 0) & (size > 0)
    values, size = rates.value[usable], size[usable]
    largest = values.max() if len(values) else 0
    stated = stated_scale(sheet.words(column))
    # Proportions often stand under a heading of "%", so it cannot vouch for values that are small.
    stated = None if stated == 100 and largest <= 1 else stated
    if per is not None:
        if objection := _against(per, stated, values, size):
            said = f"{sheet.named([column])} in {sheet.file_name} holds {scale_words(per)}"
            raise InputError(f"per says that {said}, but {objection}.")
        return per, "per"
    if stated:
        return stated, "heading"
    possible = [scale for scale in SCALES if not bounded or largest <= scale]
    for odds in (1000, 20):  # whole counts per 1,000 are whole per 100 too
        for scale in reversed(possible):
            if gives_whole_counts(values, size, scale, odds):
                return scale, "whole"
    if largest <= 1 and bounded:
        if _too_few_events(values, size, 100):
            return 1, "not_percent"
        if re.search(r"\b(proportion|prop|fraction)\b", sheet.words(column)):
            return 1, "heading"
    elif bounded and np.median(values) <= 100 and _too_few_events(values, size, 1000):
        return 100, "not_per_1000"
    options = "1 (proportions) or 100 (percentages)" if largest <= 1 else "1000 or 100000, say"
    if 1 < largest <= 100:
        options = "100 for percentages, or 1000 or 100000, say"
    raise InputError(
        f"{sheet.file_name} does not show the scale of {sheet.named([column])}, whose largest "
        f"value is {largest:g}. Set per to the scale that the file uses: {options}."
    )


def _against(per: float, stated: float | None, values: pd.Series, size: pd.Series) -> str | None:
    """Return how the file contradicts `per`, as it does when that was meant for display."""
    if stated and stated != per:
        return f"its heading says {scale_words(stated)}. Set per to {stated:.0f}"
    if per > 1 and values.max() <= 1 and _too_few_events(values, size, per):
        return "they would then stand for less than one event. For proportions, set per to 1"
    return None


def _too_few_events(values: pd.Series, size: pd.Series, scale: float) -> bool:
    return bool((values * size / scale < 0.5).mean() > 0.25)


def gives_whole_counts(values: pd.Series, size: pd.Series, scale: float, odds: float) -> bool:
    """Whether the rates are whole counts over their denominators, against such `odds` by chance."""
    return are_whole(values * size / scale, rounding_step(values) / 2 * size / scale + 1e-6, odds)


def are_whole(counts: pd.Series, slack: pd.Series, odds: float) -> bool:
    telling = slack < 0.4
    fits = (np.abs(counts - counts.round()) <= slack) & (counts.round() > 0)
    by_chance = np.log10(np.maximum(2 * slack[telling & fits], 0.01)).sum()
    is_telling = by_chance + 2 * (~fits).sum() < -np.log10(odds)
    return bool(len(fits) and fits.mean() >= 0.9 and is_telling)


def scale_against_counts(rates: pd.Series, events: pd.Series, size: pd.Series) -> float | None:
    """The scale at which a publisher's rates imply about as many events as there were."""
    known = rates.notna() & events.notna() & size.notna()
    implied, observed = (rates * size)[known].sum(), events[known].sum()
    chance = 3 / np.sqrt(max(observed, 1))
    slack = min(np.log(2) + chance, np.log(3.1))
    close = (s for s in SCALES if abs(np.log(implied / s / observed)) < slack)
    return next(close, None) if implied > 0 and observed > 0 else None
