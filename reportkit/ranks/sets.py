"""Confidence sets for ranks, with the units' labels on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.parameters import validate
from reportkit.stats.rank_sets import Construction, RankSets, count_rank_sets, normal_rank_sets

DEFAULT_TOP = 5


@dataclass(frozen=True, eq=False)
class GuaranteedSets:
    table: pd.DataFrame
    construction: Construction


def top_count(data: UnitTable) -> int:
    """The k of "top k" and "bottom k"."""
    return _top(data.settings.top, len(data))


def guaranteed_sets(evidence: Likelihood) -> GuaranteedSets:
    """Return confidence sets for ranks: by exact tests for counts, or stepdown for estimates."""
    settings, top = evidence.settings, top_count(evidence.data)
    observations = evidence.tested
    if not observations.family.is_count:
        scores = observations.y if evidence.higher_is_better else -observations.y
        sets = normal_rank_sets(
            scores, observations.size, settings.level, top, settings.draws, settings.seed
        )
    else:
        sets = count_rank_sets(observations, evidence.higher_is_better, settings.level, top)
    return GuaranteedSets(_labelled(sets, evidence.figures.index), sets.construction)


def rank_sets(
    estimates: pd.Series | ArrayLike,
    covariance: pd.DataFrame | pd.Series | ArrayLike,
    *,
    better: str,
    level: float = 0.95,
    top: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Give confidence sets for the ranks of normal estimates (Mogstad and others, 2024).

    Args:
        estimates: One for each unit.
        covariance: A full matrix, or each estimate's variance. It is matched to `estimates` on
            their labels, if both have any.
        better: "higher" or "lower".
        level: The chance that a set holds the true rank.
        top: The k of `may_be_top` and `may_be_bottom`.
        draws: How many simulations give the critical values.
        seed: Of those simulations.

    Returns:
        A row for each unit, with its marginal and simultaneous sets.
    """
    given = {"better": better, "level": level, "top": top, "draws": draws, "seed": seed}
    settings = validate("rank-intervals", given)
    values = pd.Series(estimates, dtype=float)
    if isinstance(estimates, pd.Series) and isinstance(covariance, pd.Series | pd.DataFrame):
        if not all(set(axis) >= set(values.index) for axis in covariance.axes):
            raise InputError("The covariance lacks some of the estimates' labels.")
        covariance = covariance.loc[(values.index,) * covariance.ndim]  # type: ignore[index]
    sets = normal_rank_sets(
        values.to_numpy() * (1 if settings.better == "higher" else -1),
        np.asarray(covariance, dtype=float),
        settings.level,
        _top(settings.top, len(values)),
        settings.draws,
        settings.seed,
    )
    return _labelled(sets, values.index)


def _top(asked: int | None, units: int) -> int:
    if asked is not None and asked >= units:
        raise InputError(f"top is {asked}, but it must be less than the {units:,} units ranked.")
    return asked or max(1, min(DEFAULT_TOP, units // 4))


def _labelled(sets: RankSets, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "guaranteed_low": sets.marginal_low,
            "guaranteed_high": sets.marginal_high,
            "simultaneous_low": sets.simultaneous_low,
            "simultaneous_high": sets.simultaneous_high,
            "may_be_top": sets.may_be_top,
            "may_be_bottom": sets.may_be_bottom,
        },
        index,
    )
