"""The posteriors of one measure, and which of them the settings ask for."""

import numpy as np

from reportkit import models
from reportkit.models.index import IndexModel
from reportkit.models.mixed import Model
from reportkit.models.posterior import Posterior, Solved
from reportkit.models.weighted_index import MeasureModel
from reportkit.stats.confidence import ConfidenceDistribution, unshrunk
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import OwnEstimates
from reportkit.stats.posterior.calibrated import calibrated_posterior
from reportkit.stats.posterior.summary import NormalPosterior, plug_in_posterior
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage


class Calibrated(Solved[Model]):
    """The default: exact likelihoods, averaged over the centre, spread and form of the prior.

        y[i] ~ family(level[i]),  level[i] = centre(size[i]) + sd * e[i]

    e is normal, sinh-arcsinh (Jones and Pewsey, 2009) or a mixture of two normals.
    """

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


class PlugIn(Solved[Model]):
    """Empirical Bayes with the fitted spread taken as known (Lingsma and others, 2009).

        level[i] ~ N(mu + w[i] * (theta[i] - mu), w[i] * s2[i]),  w = tau2 / (tau2 + s2)

    A notebook may work out each `mean` and `variance` itself. If they are not the paper's, the
    report says that the model is the notebook's own.
    """

    def __init__(
        self, model: Model, mean: np.ndarray | None = None, variance: np.ndarray | None = None
    ) -> None:
        paper = plug_in_posterior(model.fit).levels
        mean = paper.mean if mean is None else mean
        given = OwnEstimates(mean, paper.variance if variance is None else variance)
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


class Independent(Solved[Model]):
    """Each unit alone, with no shrinkage (Marshall and Spiegelhalter, 1998).

        level[i] ~ N(theta[i], s2[i])

    Estimates that their publisher has smoothed are taken in this way under any method.
    """

    approach = "independent"
    name = "Independent method"

    def __init__(self, model: Model) -> None:
        super().__init__(model, NormalPosterior(model.evidence.own))
        kind = "smoothed" if model.settings.smoothed else "independent"
        self.assumptions = Passage(f"method.{kind}", {"method": model.settings.method})
        self.promise = Passage(f"promise.{kind}", self.assumptions.facts)

    def own_data(self) -> ConfidenceDistribution | None:
        """A publisher's smoothing hides the truly extreme as ours does, so it is undone."""
        model = self.model
        if not model.settings.smoothed or model.settings.method == "published":
            return None
        own = unshrunk(self.mean, self.sd, self.mean - model.centre, model.reliability)
        return ConfidenceDistribution.mid_p(own)

    @property
    def twins(self) -> np.ndarray:
        """A notebook's own estimates may tell apart units that have the same data."""
        shown = ~self.model.evidence.hidden
        return identical_units(self.model.twins, (shown * self.mean).astype(np.float32))


def true_levels(model: Model, published: Posterior | None = None) -> Posterior:
    """Return the posterior of the model's true levels that the settings ask for.

    `published` serves `method: published`. By default it takes each unit alone.
    """
    if model.settings.borrow:
        return models.Borrowed(model)  # loaded only when it is wanted
    if model.settings.smoothed:  # shrinking twice would erase real differences
        return Independent(model)
    if model.settings.method == "calibrated":
        return Calibrated(model)
    return published or Independent(model)


def true_measures(model: IndexModel) -> MeasureModel | None:
    """Return the model of an index's measures that `borrow` asks for, or None for the usual one."""
    return models.BorrowedMeasures(model) if model.settings.borrow else None
