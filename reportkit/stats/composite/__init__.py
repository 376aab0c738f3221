"""A weighted index of several measures: fit it, draw from it, rank it and check it."""

from reportkit.stats.composite.alternatives import (
    OfficialRanks,
    WeightSensitivity,
    official_ranks,
    weight_sensitivity,
)
from reportkit.stats.composite.checks import (
    Rankability,
    SpreadCheck,
    check_spread,
    equality_p_value,
    rankability,
)
from reportkit.stats.composite.draws import Draws, sample_composite
from reportkit.stats.composite.fit import CompositeFit, PartFit, fit_composite
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.moments import Estimate
from reportkit.stats.composite.ranking import CompositeRanks, rank_composite

__all__ = [
    "CompositeFit",
    "CompositeRanks",
    "Draws",
    "Estimate",
    "IndexMeasure",
    "OfficialRanks",
    "PartFit",
    "Rankability",
    "SpreadCheck",
    "WeightSensitivity",
    "check_spread",
    "equality_p_value",
    "fit_composite",
    "official_ranks",
    "rank_composite",
    "rankability",
    "sample_composite",
    "weight_sensitivity",
]
