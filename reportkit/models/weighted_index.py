"""An index: draws of every measure, as z-scores, weighted and added."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportkit.errors import InputError
from reportkit.models.index import IndexModel, progress_bar
from reportkit.models.posterior import Account, Posterior
from reportkit.stats.composite.draws import Draws, sample_composite, value_scale
from reportkit.stats.composite.fit import CompositeFit
from reportkit.stats.composite.ranking import CompositeRanks, Score, rank_composite
from reportkit.stats.posterior.summary import PosteriorSummary
from reportkit.text import Passage


@dataclass(frozen=True, eq=False)
class IndexSummary(PosteriorSummary):
    index: CompositeRanks


class MeasureModel(Account[IndexModel]):
    """It needs only `values`, a `name` and its `assumptions`, as a `Posterior` does."""

    adjusts = False  # `tables` can also give every unit the average covariates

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
        return replace(fit, source=self, inflation=None, skew=0.0, twins=np.arange(len(fit.twins)))


class WeightedIndex(Posterior[IndexModel]):
    """An index of several measures (Athens and others, 2013).

        score[i] = sum over k of share[k] * z[i, k],  with z standardised in each draw

    A notebook may give the `score` that adds up z-scores: if that is not their weighted mean, the
    report says so. `overall_only` leaves out ranks within groups, by domain and adjusted. The draws
    come from `measures`, or else from the model itself.
    """

    def __init__(
        self,
        model: IndexModel,
        score: Score | None = None,
        overall_only: bool = False,
        measures: MeasureModel | None = None,
    ) -> None:
        if measures:
            self.borrowing, fit = measures.borrowing, measures.serving(model.fit)
            differ = bool(self.borrowing and self.borrowing.differ)
            model = replace(model, fit=fit, alone=model, shown_to_differ=differ)
        super().__init__(model)
        self.score, self.overall_only = score, overall_only
        method, layout = model.fit.method, model.fit.layout
        self.approach = "joint" if method == "calibrated" else "nested"
        self.name = "Calibrated model" if method == "calibrated" else "Separate models"
        self.leans_on = ("size",) if layout.sized else ()
        usual = sample_composite(model.fit, 2, 0)
        self.as_weighted = score is None or np.allclose(score(usual.z), usual.score, atol=1e-4)
        facts = {
            "joint": method == "calibrated",
            "covariates": layout.covariates.stop > 1,
            "sized": layout.sized,
            "as_weighted": self.as_weighted,
        }
        self.assumptions = Passage("method.index", facts)
        self.promise = Passage("promise.calibrated" if facts["joint"] else "promise.nested", {})
        if measures:
            self.approach, self.name = measures.approach, measures.name
            self.promise = measures.promise
            self.assumptions = Passage("method.index", facts | {"source": measures.assumptions})
            self.leans_on = self.leans_on if self.borrowing else ()

    def tables(self, count: int, seed: int | None = None) -> Draws:
        """Whole plausible tables: each measure's values, their z-scores, and the score."""
        seed = self.model.settings.seed if seed is None else seed
        drawn = sample_composite(self.model.fit, count, seed)
        return drawn._replace(score=self.score(drawn.z)) if self.score else drawn

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        yield self.tables(count, seed).score

    def summarise(
        self, draws: int, top: int, paired: np.ndarray | None, expected_rank: np.ndarray | None
    ) -> IndexSummary:
        settings, paired = self.model.settings, None if self.overall_only else paired
        asked = self.model.fit, draws, settings.seed, settings.level
        with progress_bar("Drawing ranks") as progress:
            index = rank_composite(
                *asked, progress, self.overall_only, score=self.score, top=top, paired=paired
            )
        scores = index.score.low, index.score.mean, index.score.high
        return IndexSummary(index.overall, *scores, index.pairwise, False, index)
