"""The page's tool for comparing any two units."""

from functools import partial

import numpy as np
import pandas as pd

from reportkit.blocks import Comparison
from reportkit.present.sections import about_ranks
from reportkit.present.terms import terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking

MOST_SCORES_COUNTED = 20  # more units' scores are near enough to normal


@about_ranks
def comparison(ranking: Ranking) -> Comparison | None:
    """The chances themselves for a short table, and a normal approximation for a long one."""
    if ranking.model.support == "none":
        return None
    order, terms = ranking.best_first, terms_of(ranking)
    ids = ranking.data.units["unit"].iloc[order].tolist()
    names = [terms.names[unit] for unit in order]
    of_these = partial(Comparison, names=names, units=ids, level=ranking.settings.level)
    if isinstance(ranking, IndexRanking) and len(ranking) > MOST_SCORES_COUNTED:
        index, units = ranking.index, len(ranking)
        groups = pd.factorize(ranking.units["group"])[0] if terms.grouped else np.zeros(units, int)
        # Scores are centred in every draw, so one unit's gain is the others' loss.
        own = np.sqrt(units / (units - 1)) * index.own_sd
        return of_these(
            means=index.score.mean[order].round(4).tolist(),
            own_sds=np.maximum(own, 1e-4)[order].round(4).tolist(),
            shared_sds=index.shared_sd[order].round(4).tolist(),
            groups=groups[order].tolist(),
        )
    if len(ranking.paired) == len(order):
        return of_these(chances=ranking.pairwise.T.round(4).to_numpy().tolist())
    posterior, sign = ranking.posterior, 1 if ranking.model.higher_is_better else -1
    unit = np.median(posterior.sd)
    means = sign * (posterior.mean - np.median(posterior.mean)) / unit
    return of_these(
        means=means[order].round(3).tolist(),
        own_sds=np.maximum(posterior.sd / unit, 1e-3)[order].round(3).tolist(),
    )
