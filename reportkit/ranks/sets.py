"""Confidence sets for ranks, with the units' labels on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.parameters import Parameters, validate
from reportkit.stats.families import Array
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
    settings, top, data = evidence.settings, top_count(evidence.data), evidence.tested
    if data.family.is_count:
        sets = count_rank_sets(data, evidence.higher_is_better, settings.level, top)
    else:
        sets = _normal_sets(data.y, data.size, evidence.higher_is_better, settings)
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
    variance, higher = np.asarray(covariance, dtype=float), settings.better == "higher"
    return _labelled(_normal_sets(values.to_numpy(), variance, higher, settings), values.index)


def _normal_sets(values: Array, variance: Array, higher: bool, settings: Parameters) -> RankSets:
    scores, top = values if higher else -values, _top(settings.top, len(values))
    return normal_rank_sets(scores, variance, settings.level, top, settings.draws, settings.seed)


def _top(asked: int | None, units: int) -> int:
    if asked is not None and asked >= units:
        raise InputError(f"top is {asked}, but it must be less than the {units:,} units ranked.")
    return asked or max(1, min(DEFAULT_TOP, units // 4))


def _labelled(sets: RankSets, index: pd.Index) -> pd.DataFrame:
    columns = {name.replace("marginal", "guaranteed"): value for name, value in vars(sets).items()}
    return pd.DataFrame(columns, index).drop(columns="construction")
