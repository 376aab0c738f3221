"""A weighted index of several measures: fit it, draw from it, rank it and check it."""

from reportkit.stats.composite.checks import SpreadCheck, check_spread
from reportkit.stats.composite.draws import Draws, sample_composite
from reportkit.stats.composite.fit import CompositeFit, PartFit, fit_composite
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.moments import Estimate
from reportkit.stats.composite.official import OfficialRanks, official_ranks
from reportkit.stats.composite.rankability import Rankability, equality_p_value, rankability
from reportkit.stats.composite.ranking import CompositeRanks, rank_composite
from reportkit.stats.composite.sensitivity import WeightSensitivity, weight_sensitivity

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
