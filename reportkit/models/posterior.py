"""Draws of the true levels, with the model's own account of itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from reportkit.models.fitted import Fitted
from reportkit.stats.confidence import ConfidenceDistribution
from reportkit.stats.posterior.summary import Levels, PosteriorSummary, summarise_posterior
from reportkit.text import Passage

if TYPE_CHECKING:
    from reportkit.models.borrowing import Borrowing

AnyModel = TypeVar("AnyModel", bound=Fitted)
SAMPLE_CELLS, FEWEST_SAMPLED = 8_000_000, 400  # for summaries that a model has no formula for


class Account(ABC, Generic[AnyModel]):
    """What a model of true values says of itself.

    `assumptions` opens the report's account of the method, and `promise` says what a rank
    interval means. Either is plain sentences, or a passage.
    """

    approach = "own"
    name = "Notebook's own model"
    assumptions: str | Passage = Passage("method.own", {})
    promise: str | Passage = Passage("promise.own", {})
    borrowing: "Borrowing | None" = None  # where estimates also rest on the past or on neighbours

    def __init__(self, model: AnyModel) -> None:
        self.model = model

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Posterior(Account[AnyModel], Levels):
    """A model needs only `draws`, a `name` and its `assumptions`. All else follows from those."""

    leans_on: tuple[str, ...] = ()  # `size` or `risk`, where estimates are pulled towards a trend

    @abstractmethod
    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Joint draws on the link scale, in (draws, units) chunks that the caller may change."""

    def sample(self, count: int) -> np.ndarray:
        """(count, units) draws in one array, apart from those that the ranks came from."""
        return np.vstack(list(self.draws(count, self.model.settings.seed + 1)))

    @cached_property
    def _kept(self) -> np.ndarray:
        affordable = max(FEWEST_SAMPLED, SAMPLE_CELLS // len(self.model.data))
        return self.sample(min(self.model.settings.draws, affordable))

    @property
    def mean(self) -> np.ndarray:
        return self._kept.mean(axis=0)

    @property
    def sd(self) -> np.ndarray:
        return self._kept.std(axis=0)

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        """(probabilities, units)."""
        return np.quantile(self._kept, np.asarray(probabilities), axis=0)

    @property
    def twins(self) -> np.ndarray | None:
        """A label shared by units that the model is sure to treat alike, and so are pooled."""
        return None

    def own_data(self) -> ConfidenceDistribution | None:
        """Return where each unit's own data put it, if its rank interval is to hold for that too.

        The papers' methods and a notebook's own model keep the intervals of their draws.
        """
        return None

    def summarise(
        self, draws: int, top: int, paired: np.ndarray | None, expected_rank: np.ndarray | None
    ) -> PosteriorSummary:
        model, settings = self.model, self.model.settings
        asked = model.higher_is_better, settings.level, draws, settings.seed, top
        groups, own = model.data.units.get("group"), self.own_data()
        return summarise_posterior(self, *asked, groups, self.twins, paired, expected_rank, own)


class Solved(Posterior[AnyModel]):
    """One whose summaries come from formulas or integrals, and so have no sampling noise."""

    def __init__(self, model: AnyModel, levels: Levels) -> None:
        super().__init__(model)
        self.levels = levels

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        return self.levels.draws(count, seed)

    @property
    def mean(self) -> np.ndarray:
        return self.levels.mean

    @property
    def sd(self) -> np.ndarray:
        return self.levels.sd

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        return self.levels.quantiles(probabilities)

    def interval(self, level: float) -> np.ndarray:
        return self.levels.interval(level)

    def expected_ranks(self) -> np.ndarray | None:
        return self.levels.expected_ranks()
