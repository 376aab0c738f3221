"""What a ranking that borrows would have been without."""

from functools import lru_cache

from reportkit import models
from reportkit.ranks.index import IndexRanking, rank_index
from reportkit.ranks.ranking import Ranking, rank_units


@lru_cache(maxsize=1)
def rank_alone(ranking: Ranking) -> Ranking:
    """With the same draws and seed, so it has the ranks of a report that leaves `borrow` out."""
    alone = ranking.model.alone
    if isinstance(ranking, IndexRanking):
        return rank_index(models.WeightedIndex(alone, ranking.posterior.score, overall_only=True))
    return rank_units(models.Calibrated(alone))
