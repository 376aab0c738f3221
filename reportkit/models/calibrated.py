"""The default: exact likelihoods, under a distribution of true levels that is itself uncertain."""

import numpy as np

from reportkit.models.mixed import Model
from reportkit.models.posterior import Solved
from reportkit.stats.confidence import ConfidenceDistribution
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.posterior import calibrated_posterior
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage


class Calibrated(Solved[Model]):
    approach = "calibrated"
    name = "Calibrated model"
    promise = Passage("promise.calibrated", {})

    def __init__(self, model: Model) -> None:
        (observations, unit, design), trends = model.evidence.rows, model.trends
        fit = model.fit if len(model.fit.coefficients) == 1 else fit_mixed(observations, unit)
        levels = calibrated_posterior(observations, fit, unit, design, trends.curve, trends.rival)
        super().__init__(model, levels)
        self.prior, self.prior_for = levels.prior, levels.prior_for
        self.leans_on = tuple(trends.used)
        self.assumptions = Passage("method.calibrated", {"leans_on": self.leans_on})

    def own_data(self) -> ConfidenceDistribution:
        return ConfidenceDistribution.mid_p(self.model.evidence.per_unit)

    @property
    def twins(self) -> np.ndarray:
        return identical_units(self.model.twins, *self.model.trends.curve.columns.T)
