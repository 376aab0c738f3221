"""Formulas with one unit's numbers in them, printed so that a calculator gives the same result."""

import numpy as np
from scipy.special import ndtri

from reportkit.data.table import MeasureTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scale import Scale, errors_from_intervals
from reportkit.stats.families import POISSON
from reportkit.text.words import decimals_for, number

OPERAND_DIGITS = 7  # three more than a result has, so that rounding does not reach it


def operand(value: float, decimals: int | None = None) -> str:
    """A number that goes into a formula. One below zero is in brackets."""
    if decimals is None:
        size = np.floor(np.log10(abs(value))) if value else 0
        text = number(value, max(1, OPERAND_DIGITS - 1 - int(size))).rstrip("0").rstrip(".")
    else:
        text = number(value, decimals)
    return f"({text})" if text.startswith("−") else text


def decimals_to_divide(gap: float, spread: float) -> int:
    """Enough for two near figures and a spread, if their gap over it is to hold to 0.001."""
    return decimals_for([spread**2 / (spread + abs(gap))]) + 2


def given_error(measure: MeasureTable, row: int, scale: Scale) -> tuple[str, float]:
    """The standard error that the file gives, or that its interval implies on this scale."""
    given = measure.rows.iloc[row]
    if "se" in given:
        return operand(given["se"]), given["se"]
    centre, low, high = scale.forward(given[["estimate", "ci_low", "ci_high"]].to_numpy(float))
    error = float(errors_from_intervals(centre, low, high, measure.spec.ci_level))
    reach, decimals = ndtri((1 + measure.spec.ci_level) / 2), decimals_for([error]) + 4
    divisor = operand(reach) if centre in (low, high) else f"(2 × {operand(reach)})"
    return f"({operand(high, decimals)} − {operand(low, decimals)}) / {divisor}", error


def own_formulas(evidence: Likelihood, row: int) -> tuple[str, str]:
    """For a count's own level and its variance, each ending in an equals sign; or nothing."""
    y, n, offset = (values[row] for values in evidence.inputs)
    if not evidence.by_formula[row] or evidence.edited or not evidence.family.is_count:
        return "", ""
    less = f" − {operand(offset)}" if offset else ""
    if evidence.family is POISSON:
        events = operand(max(y, 0.5))
        return f"log({events} / {operand(n)}){less} = ", f"1/{events} = "
    half = max(0.5 - min(y, n - y), 0)
    events, others = operand(y + half), operand(n - y + half)
    return f"log({events} / {others}){less} = ", f"1/{events} + 1/{others} = "
