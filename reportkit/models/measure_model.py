"""Where an index takes its measures' draws from, if not from its own nested model."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportkit.errors import InputError
from reportkit.models.index import IndexModel
from reportkit.stats.composite import CompositeFit
from reportkit.stats.composite.draws import value_scale
from reportkit.text import Passage

if TYPE_CHECKING:
    from reportkit.models.borrowing import Borrowing


class MeasureModel(ABC):
    """It needs only `values`, a `name` and its `assumptions`, as a `Posterior` does."""

    approach = "own"
    name = "Notebook's own model"
    assumptions: str | Passage = Passage("method.own", {})
    promise: str | Passage = Passage("promise.own", {})
    borrowing: "Borrowing | None" = None
    adjusts = False  # `tables` can also give every unit the average covariates

    def __init__(self, model: IndexModel) -> None:
        self.model = model

    @abstractmethod
    def values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(measures, draws, units) joint draws of the true values, in the units of `measures.csv`.

        It is called many times, from several threads, and must take all its randomness from `rng`.
        """

    def tables(self, count: int, rng: np.random.Generator, adjusted: bool) -> list[np.ndarray]:
        """See `stats.composite.fit.MeasureDraws`."""
        values, indicators = np.asarray(self.values(count, rng)), self.model.indicators
        wanted = (len(indicators), count, len(self.model.data))
        if values.shape != wanted or not np.isfinite(values).all():
            raise InputError(
                f"{type(self).__name__}.values must give a finite number for every measure, draw "
                f"and unit, in the shape {wanted}. It gave the shape {values.shape}."
            )
        origin, unit = value_scale(self.model.fit.inputs)
        values = values / np.array([each.multiplier for each in indicators])[:, None, None]
        return [((values - origin[..., None]) / unit[..., None]).astype(np.float32)]

    def serving(self, fit: CompositeFit) -> CompositeFit:
        """The fit with these draws. Its own allowances and ties are no part of another model."""
        return replace(fit, source=self, leeway=None, skew=0.0, twins=np.arange(len(fit.twins)))
