"""Each unit about its own estimate, with no shrinkage (Marshall and Spiegelhalter)."""

import numpy as np

from reportkit.models.mixed import Model
from reportkit.models.posterior import Solved
from reportkit.stats.confidence import ConfidenceDistribution, unshrunk
from reportkit.stats.posterior import NormalPosterior
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage


class Independent(Solved[Model]):
    """Estimates that their publisher has smoothed are taken in this way under any method."""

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
