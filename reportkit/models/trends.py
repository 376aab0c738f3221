"""What true levels go with: a unit's size, and how sick its people are.

Shrinking every unit towards one average would move the noisiest units, the small ones, away from
where units like them lie. A trend informs the levels and stays in them: it excuses nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.stats.families import expit
from reportkit.stats.own import offset_of
from reportkit.stats.threads import one_thread
from reportkit.stats.trend import Curve, Trend, informed, line_through, normal_scores

FEWEST_FOR_TREND = 10
IN_DOUBT = range(5, 200)  # so many units can fail to show a trend that matters
CLEAR = 0.01  # the p-value under which a line is taken to be there
CLEAR_BEND = np.log(30)  # and the log Bayes factor over which a curve is
SURELY_UNEQUAL = 0.4  # an SD of log size
STEP_SDS = (0.25, 0.5, 1.0)  # a curve's steps, as shares of the SD between units


@dataclass(frozen=True, eq=False)
class Trends:
    size: Trend | None  # a straight line, where it is clear, whether or not it is used
    risk: Trend | None
    found: bool  # either of those, or a curve
    used: list[str]  # of `size` and `risk`, those in the curve
    curve: Curve  # what the calibrated model shrinks towards
    rival: Curve | None = None  # the same with size, where too few units could have hidden it


@one_thread()
def find_trends(evidence: Likelihood, sd: float) -> Trends:
    """`sd` is that between the units' true levels."""
    settings, data, curve = evidence.settings, evidence.per_unit, Curve.flat(len(evidence))
    information = data.derivatives(evidence.pooled_level).information * data.link_scale**2
    log_size, *other_sizes = (informed(each, information) for each in _measures_of_size(evidence))
    size = risk = None
    bends = False
    if not settings.smoothed and len(evidence) >= FEWEST_FOR_TREND:
        beside = []
        if (mean_risk := _mean_risk(evidence)) is not None:
            risk = _if_clear(line_through(data, mean_risk, log_size))
        if risk and mean_risk is not None:
            # A few extreme units would otherwise set the slope, and spread the rest too widely.
            scores = normal_scores(_usual_risk(evidence, mean_risk))
            curve, beside = curve.with_line(data, scores), [mean_risk]
        lines = [(line_through(data, each, *beside), each) for each in (log_size, *other_sizes)]
        weakest, measure = max(lines, key=lambda line: line[0].p_value)
        if len({line.slope > 0 for line, _ in lines}) == 1 and (size := _if_clear(weakest)):
            log_size = measure
        elif evidence.size_role and sd:
            walk = curve.with_steps(log_size, STEP_SDS[1] * sd)
            if walk is not curve:
                bends = walk.log_evidence(data) - curve.log_evidence(data) > CLEAR_BEND
    used, found = ["risk"] if risk else [], bool(size or risk or bends)
    line = curve.with_line(data, log_size)
    if settings.size_trend == "no" or line is curve:
        return Trends(size, risk, found, used, curve)
    if settings.size_trend == "auto" and not (size or bends):
        in_doubt = len(evidence) in IN_DOUBT and not settings.smoothed
        rival = line.with_steps(log_size, STEP_SDS[1] * sd) if in_doubt else None
        return Trends(size, risk, found, used, curve, rival)
    curves = [line.with_steps(log_size, share * sd) for share in STEP_SDS]
    curve = line if curves[0] is line else max(curves, key=lambda curve: curve.log_evidence(data))
    return Trends(size, risk, found, ["size", *used], curve)


def _if_clear(trend: Trend) -> Trend | None:
    return trend if trend.p_value < CLEAR else None


def _mean_risk(evidence: Likelihood) -> np.ndarray | None:
    """The log odds that each unit would have at the average level, where case mix differs."""
    observations, unit, _ = evidence.rows
    if unit is None:
        return None
    if not observations.family.is_count:  # what case mix adds to a mean score
        mix = offset_of(observations)
        return mix if np.ptp(mix) > 0.01 * evidence.per_unit.link_scale else None
    risk = expit(evidence.pooled_level + offset_of(observations))
    mean = logit(np.bincount(unit, observations.size * risk) / np.bincount(unit, observations.size))
    return mean if np.ptp(mean) > 0.01 else None


def _usual_risk(evidence: Likelihood, mean_risk: np.ndarray) -> np.ndarray:
    """Each mean risk, shrunk by its reliability (regression calibration).

    A few people say little of whom a unit usually takes. One line through the raw means would be
    too steep for the small units, and too flat for the large.
    """
    observations, unit, _ = evidence.rows
    if isinstance(evidence, MeanScores):
        within = evidence.mix_variance
    else:
        risk = evidence.pooled_level + offset_of(observations)
        within = np.average((risk - mean_risk[unit]) ** 2, weights=observations.size)
    people = evidence.size / evidence.design_effect
    centre = np.average(mean_risk, weights=people)
    between = np.average((mean_risk - centre) ** 2, weights=people)
    return centre + (mean_risk - centre) * between / (between + within / people)


def _measures_of_size(evidence: Likelihood) -> list[np.ndarray]:
    """Precision stands in for the size of a bare estimate. But an error often follows its own
    estimate, as a rate's does, and that would pass for a trend: so try it with that taken out."""
    log_size, values = np.log(evidence.size), evidence.figures["observed"].to_numpy()
    if evidence.size_role or values.min() < 0 or not values.any():
        return [log_size]
    floor = values[values > 0].min() / 2
    levers = [np.log(np.maximum(values, floor))]
    if values.max() <= 100:  # it may be a share, whose error falls again near the whole
        whole = 1 if values.max() <= 1 else 100
        levers.append(np.log(np.maximum(whole - values, whole / 1000)))
    # A count's variance grows in step with it, and so that of its log falls.
    power = -1 if evidence.scale.name.startswith("log") else 1
    measures = [log_size + power * lever for lever in levers]
    # Some errors are a fixed share of the estimate. So sizes must differ widely to count.
    if min(np.std(size) for size in (*measures, log_size + 2 * levers[0])) < SURELY_UNEQUAL:
        measures.append(np.zeros(len(values)))
    return [log_size, *measures]
