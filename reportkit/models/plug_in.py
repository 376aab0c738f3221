"""Empirical Bayes, taking the fitted mean and variance as known (Lingsma and others)."""

import numpy as np

from reportkit.models.mixed import Model
from reportkit.models.posterior import Solved
from reportkit.stats.own import OwnEstimates
from reportkit.stats.posterior import NormalPosterior, plug_in_posterior
from reportkit.text import Passage


class PlugIn(Solved[Model]):
    """Independent normal levels. A notebook may work out each `mean` and `variance` itself: if
    they are not the paper's, the report says that the model is the notebook's own."""

    def __init__(
        self, model: Model, mean: np.ndarray | None = None, variance: np.ndarray | None = None
    ) -> None:
        paper = plug_in_posterior(model.fit).levels
        given = OwnEstimates(
            paper.mean if mean is None else mean, paper.variance if variance is None else variance
        )
        super().__init__(model, NormalPosterior(given))
        gaps = np.abs([given.mean - paper.mean, given.variance**0.5 - paper.variance**0.5])
        self.as_published = bool(gaps.max() <= 1e-3 * model.noise**0.5)
        self.assumptions = Passage("method.normal", {})
        if self.as_published:
            self.approach, self.name = "plug-in", "Plug-in method"
            self.assumptions = Passage("method.plug-in", {})
            self.promise = Passage("promise.plug-in", {})

    @property
    def twins(self) -> np.ndarray | None:
        return self.model.twins if self.as_published else None
