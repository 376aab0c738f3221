"""Who differs from the average, a benchmark or a target, going by each unit's own data."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.panel import latest_period
from reportkit.likelihoods.standardised import StandardisedRates
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.models.mixed import ALARM, Model, fit_model
from reportkit.parameters import Parameters
from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.funnel import (
    Funnel,
    Overdispersion,
    discoveries,
    fitted_spread,
    funnel,
    own_interval,
    sides,
    winsorised_spread,
)
from reportkit.stats.threads import one_thread

Against = Literal["average", "benchmark", "target"]


@dataclass(frozen=True, eq=False, repr=False)
class Flags:
    """`table` has each unit's own interval, and its flags: `better`, `worse`, `unclear`, or
    `withheld` where a count is a range that does not lie wholly beyond the limit."""

    model: Model
    reference: float
    against: Against
    funnel: Funnel
    spread: Overdispersion | None  # smoothed estimates vary less than chance, whatever the truth
    table: pd.DataFrame
    p_values: np.ndarray  # two-sided, by the test behind `flag`

    @property
    def settings(self) -> Parameters:
        return self.model.settings

    @property
    def is_target(self) -> bool:
        """Whether the line is given, and not worked out from the units."""
        return self.against != "average"

    def with_discoveries(self, found: np.ndarray) -> "Flags":
        """With a notebook's own choice of the flags that luck does not explain."""
        verdicts = self.table["flag"].where(found, _verdicts(self.model.evidence, 0 * found))
        return replace(self, table=self.table.assign(flag_fdr=verdicts))

    def count(self, verdict: str, column: str = "flag") -> int:
        return int((self.table[column] == verdict).sum())

    def flagged(self, column: str = "flag") -> np.ndarray:
        """Positions of the units that are better or worse, the surest first."""
        surest = np.argsort(self.p_values, kind="stable")
        return surest[self.table[column].isin(["better", "worse"]).to_numpy()[surest]]


@one_thread()
def flag_outliers(model: Model, target: float | None = None) -> Flags:
    """Return each unit's own interval and flags: against `target`, the benchmark or the average."""
    evidence = model.evidence
    given = evidence.benchmark if target is None else target
    reference = model.average if given is None else given
    limits, table, p_values = _judge(evidence, reference)
    spread = None
    if not evidence.settings.smoothed:
        spread = usual_spread(evidence, limits.centre, given is not None)
        table["flag_998_overdispersed"] = _verdicts(evidence, limits.flags(ALARM, spread))
    against: Against = "average" if given is None else "benchmark" if target is None else "target"
    return Flags(model, reference, against, limits, spread, table, p_values)


@one_thread()
def hidden_outliers(model: Model, target: float | None = None) -> pd.DataFrame:
    """Return the withheld or rounded units that their true counts would flag, with those flags.

    This is for the analyst alone. It narrows the counts down, so it must reach no file.
    """
    public = model.evidence
    if public.private is None:
        return pd.DataFrame(columns=["unit", "name", "flag", "flag_998"])
    settings = public.settings.model_copy(update={"suppress_below": 0, "round_counts": 1})
    table = replace(public.private, settings=settings)
    whole = latest_period(weigh_evidence(table, near=public.adjustment))
    given = whole.benchmark if target is None else target
    true = _judge(whole, average_of(whole) if given is None else given)[1]
    shown, flags = flag_outliers(model, target).table, ["flag", "flag_998"]
    lost = (true[flags] != shown[flags]) & true[flags].isin(["better", "worse"])
    wanted = public.units["withheld"] & public.hidden
    wanted |= public.units["rounded"] & lost.any(axis=1)
    wanted &= true["flag"].isin(["better", "worse"])
    return public.figures[["unit", "name"]].join(true[["flag", "flag_998"]])[wanted]


def average_of(evidence: Likelihood) -> float:
    return fit_model(evidence).average if not evidence.family.is_count else evidence.pooled


def own_test(evidence: Likelihood, reference: float) -> Funnel:
    """Exact for counts. A printed interval gives the error on the side that faces the line."""
    data, centre = evidence.tested, _centre(evidence, reference)
    if "ci_low" in evidence.units and not evidence.family.is_count:
        below, above = _errors_each_side(evidence)
        data = Observations(NORMAL, data.y, np.where(data.y > centre, below, above) ** 2)
    if isinstance(evidence, StandardisedRates):
        return evidence.dobson_test(centre)
    return funnel(data, centre)


def printed_sides(evidence: Likelihood, reference: float, level: float) -> np.ndarray | None:
    """Which side of the line each interval in the file lies on, if they are at this level."""
    settings, units = evidence.settings, evidence.units
    if "ci_low" not in units or level != settings.ci_level or (settings.design_effect or 1) != 1:
        return None
    return ((units["ci_low"] > reference).astype(int) - (units["ci_high"] < reference)).to_numpy()


def _centre(evidence: Likelihood, reference: float) -> float:
    if not np.isnan(centre := evidence.to_natural(reference)):
        return centre
    if (benchmark := evidence.data.benchmark) and reference == evidence.benchmark:
        raise InputError(
            f"benchmark: '{benchmark.name}' has the value {reference:g}, which is at or beyond "
            "the end of this measure's range, so nothing can be compared with it."
        )
    raise InputError(
        "target is not a value that this measure can take. Give it on the scale that the "
        "report shows, such as 14 for 14%, and strictly inside the measure's range."
    )


def _judge(evidence: Likelihood, reference: float) -> tuple[Funnel, pd.DataFrame, np.ndarray]:
    settings, centre = evidence.settings, _centre(evidence, reference)
    data, own, hidden = evidence.tested, evidence.own, evidence.hidden
    reach, limits = ndtri((1 + settings.level) / 2), own_test(evidence, reference)
    tails = limits.tails
    if isinstance(evidence, StandardisedRates):
        low, high = evidence.dobson.limits(settings.level)
    elif settings.method == "published":  # the UK paper: does a normal interval clear the line?
        limits, errors = funnel(data, centre), np.sqrt(own.variance)
        low, high = (evidence.scale.back(own.mean + r * errors) for r in (-reach, reach))
        z = (own.mean - data.family.link(centre)) / errors
        tails = np.where(hidden, limits.tails, ndtr([-z, z]))
    elif "ci_low" in evidence.units and not evidence.family.is_count:
        below, above = _errors_each_side(evidence)
        low, high = (evidence.scale.back(data.y + r) for r in (-reach * below, reach * above))
    else:
        low, high = map(evidence.from_natural, own_interval(data, settings.level))
    side = sides(tails[0], tails[1], settings.level)
    if (printed := evidence.printed_limits) is not None:
        low, high = printed
        side = (low > reference).astype(int) - (high < reference)
    found = discoveries(tails[0], tails[1], settings.level)
    table = pd.DataFrame({"own_low": low, "own_high": high}).mask(pd.Series(hidden), axis=0)
    table["flag"] = _verdicts(evidence, side)
    table["flag_fdr"] = _verdicts(evidence, side * (found == side))
    table["flag_998"] = _verdicts(evidence, limits.flags(ALARM))
    return limits, table, np.minimum(2 * tails.min(axis=0), 1)


def own_limits(evidence: Likelihood, reference: float) -> pd.DataFrame:
    """`own_low` and `own_high`. Any figure that the measure can take serves as the reference."""
    return _judge(evidence, reference)[1][["own_low", "own_high"]]


def _errors_each_side(evidence: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """The standard errors that a printed interval implies below its estimate, and above it."""
    data, units, forward = evidence.per_unit, evidence.units, evidence.scale.forward
    reach = ndtri((1 + evidence.settings.ci_level) / 2) / np.sqrt(evidence.design_effect)
    halves = (np.abs(forward(units[end].to_numpy()) - data.y) for end in ("ci_low", "ci_high"))
    below, above = (np.where(half > 0, half / reach, np.sqrt(data.size)) for half in halves)
    return below, above


def usual_spread(evidence: Likelihood, centre: float, is_target: bool) -> Overdispersion:
    data = evidence.per_unit.take(evidence.with_data)
    if evidence.settings.method == "published":
        return winsorised_spread(data, centre)
    spread = fitted_spread(data, evidence.to_natural(average_of(evidence)) if is_target else centre)
    return replace(spread, centre=float(data.family.link(centre))) if is_target else spread


def towards_better(evidence: Likelihood, side: np.ndarray) -> np.ndarray:
    """From above or below the line to better or worse than it."""
    if evidence.measure.is_adjusted_by_rate:  # then a hidden count hides its case mix too
        side = side * ~evidence.hidden
    return side if evidence.higher_is_better else -side


def _verdicts(evidence: Likelihood, side: np.ndarray) -> np.ndarray:
    side = towards_better(evidence, side)
    verdicts = np.array(["worse", "unclear", "better"], object)[1 + side]
    return np.where(evidence.hidden & (side == 0), "withheld", verdicts)
