"""Who differs from the average or a target. Flags come from each unit's own, unshrunk data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.analysis.model import ALARM, Model
from reportkit.errors import InputError
from reportkit.stats.funnel import Funnel, funnel, own_interval

WARNING = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class Flags:
    """`table` has each unit's own interval, and its flags as `better`, `worse` or `unclear`."""

    model: Model
    reference: float
    is_target: bool
    funnel: Funnel
    table: pd.DataFrame

    def limits(self, sizes: np.ndarray, level: float, overdispersed: bool) -> list[np.ndarray]:
        """The funnel's two curves at sizes like those of `evidence.per_unit`."""
        curves = self.funnel.limits(sizes, level, overdispersed)
        return [self.model.evidence.from_natural(curve) for curve in curves]

    def count(self, verdict: str, column: str = "flag") -> int:
        return int((self.table[column] == verdict).sum())


def flag_outliers(model: Model, target: float | None = None) -> Flags:
    evidence, settings = model.evidence, model.evidence.settings
    reference = model.average if target is None else target
    centre = evidence.to_natural(reference)
    if np.isnan(centre):
        raise InputError(
            "target is not a value that this measure can take. Give it on the scale that the "
            "report shows, such as 14 for 14%, and strictly inside the measure's range."
        )
    limits = funnel(evidence.per_unit, centre)
    if settings.method == "published":  # the UK paper: does a normal interval clear the line?
        reach = ndtri((1 + settings.level) / 2) * np.sqrt(evidence.own.variance)
        low, high = (evidence.scale.back(evidence.own.mean + r) for r in (-reach, reach))
        side = (low > reference).astype(int) - (high < reference)
    else:
        low, high = map(evidence.from_natural, own_interval(evidence.per_unit, settings.level))
        side = limits.flags(settings.level)

    def verdicts(sides: np.ndarray) -> np.ndarray:
        good = sides if evidence.higher_is_better else -sides
        return np.array(["worse", "unclear", "better"])[good + 1]

    hidden = evidence.compared.isna()
    table = pd.DataFrame(
        {
            "own_low": pd.Series(low).mask(hidden),
            "own_high": pd.Series(high).mask(hidden),
            "flag": verdicts(side),
            "flag_998": verdicts(limits.flags(ALARM)),
        }
    )
    if not settings.smoothed:  # smoothed estimates vary less than chance, whatever the truth
        table["flag_998_overdispersed"] = verdicts(limits.flags(ALARM, overdispersed=True))
    return Flags(model, reference, target is not None, limits, table)
