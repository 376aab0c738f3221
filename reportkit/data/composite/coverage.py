"""Which units have enough data of their own to be ranked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.table import MeasureTable
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text.words import quoted

LEAST_WEIGHT = 0.5  # under this share, a rank would say more of other units than of the unit


def why_not_ranked(
    measures: Sequence[MeasureTable], empty: np.ndarray, official: np.ndarray, settings: Parameters
) -> pd.Series:
    """For each unit, the reason or "". `empty` marks those with a population of zero.

    The paper's method ranks any unit that exists, even on its group and covariates alone. And a
    unit that has an `official` rank stays if it has any figure, so that the two can be compared.
    """
    units = len(empty)
    weights = np.array([measure.spec.weight for measure in measures])
    known = [np.bincount(m.rows["unit"], minlength=units) / max(len(m.ages), 1) for m in measures]
    share = weights @ known / weights.sum()
    exempt = np.array([measure.exempt for measure in measures])
    hidden = np.any([measure.blanked for measure in measures], axis=0)
    little = (share < LEAST_WEIGHT - 1e-9) & (settings.method == "calibrated")
    little &= ~(official & (share > 0))
    reasons = {
        "it has no population": empty,
        "none of the measures applies to it": exempt.all(axis=0),
        "it has too few cases to show, so under half of the index is known": little & hidden,
        "under half of the index, by weight, applies to it": little
        & (weights @ exempt > (1 - LEAST_WEIGHT) * weights.sum()),
        "it has no figure for any measure": little & (share == 0),
        "it has figures for under half of the index, by weight": little,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype="str")


def among(measure: MeasureTable, ranked: np.ndarray) -> MeasureTable:
    """The measure for the ranked units alone, which are numbered afresh."""
    rows = measure.rows[ranked[measure.rows["unit"]]].reset_index(drop=True)
    if rows.empty:
        raise InputError(
            f"No unit with enough data to be ranked has a figure for {quoted(measure.name)}. "
            "Leave that measure out."
        )
    return replace(
        measure,
        rows=rows.assign(unit=(np.cumsum(ranked) - 1)[rows["unit"]]),
        exempt=measure.exempt[ranked],
        blanked=measure.blanked[ranked],
    )
