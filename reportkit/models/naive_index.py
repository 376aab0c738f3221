"""Ranks that ignore chance: the plain index, and the publisher's own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportkit.data.table import UnitTable
from reportkit.likelihoods.indicator import Indicator
from reportkit.stats.composite import official_ranks


def naive_index(
    indicators: Sequence[Indicator], applies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (measures, units) z-scores of the raw figures, with a gap at the mean; and their score.

    Higher is better. A unit with no figure at all has no score.
    """
    values = np.array([indicator.naive for indicator in indicators])
    known = ~np.isnan(values).all(axis=0)
    shares = np.array([indicator.share for indicator in indicators])
    higher = [indicator.measure.higher_is_better for indicator in indicators]
    plain = official_ranks(values, shares, higher, None, known, np.zeros_like(known))
    return 0 - plain.z, (0 - plain.score) / (1 - shares @ ~applies)


def publishers_ranks(table: UnitTable) -> pd.DataFrame | None:
    """By unit: the in-state rank `recomputed`, as `published` in the file, and what it is `out_of`.

    They are taken among all the file's counties, whichever of them this report ranks. The
    recipe takes every figure at face value, so under a small-count rule it is not followed.
    """
    if table.official is None:
        return None
    values, counties = table.official.values, table.official.counties
    out_of = counties.groupby("group")["ranked"].transform("sum")
    ranks = counties[["published"]].assign(out_of=out_of)
    if table.settings.small_count_rule <= 1:
        ranks["recomputed"] = official_ranks(
            values.to_numpy().T,
            table.official.weights,
            np.zeros(values.shape[1], bool),
            pd.factorize(counties["group"])[0],
            counties["ranked"].to_numpy(bool),
            counties["small"].to_numpy(bool),
        ).rank
    elif ranks["published"].isna().all():
        return None
    return ranks.reindex(table.units["unit"]).reset_index(drop=True)
