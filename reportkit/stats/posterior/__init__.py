"""What the data say about every unit's true level, under the default model or a paper's."""

from reportkit.stats.posterior.calibrated import CalibratedPosterior, calibrated_posterior
from reportkit.stats.posterior.population import FittedPrior
from reportkit.stats.posterior.summary import (
    Levels,
    NormalPosterior,
    PosteriorSummary,
    independent_posterior,
    plug_in_posterior,
    summarise_posterior,
)

__all__ = [
    "CalibratedPosterior",
    "FittedPrior",
    "Levels",
    "NormalPosterior",
    "PosteriorSummary",
    "calibrated_posterior",
    "independent_posterior",
    "plug_in_posterior",
    "summarise_posterior",
]
