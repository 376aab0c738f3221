"""One pass over the draws that ranks the index in every way and summarises its measures."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from reportkit.stats.composite.draws import chunk_sizes, draw_values, to_score, to_z, value_scale
from reportkit.stats.composite.fit import CompositeFit, Progress, part_pooling
from reportkit.stats.composite.moments import (
    Estimate,
    counted_limits,
    matched_interval,
    mean_and_sd,
    pool_twins,
    power_sums,
    skewed_estimate,
)
from reportkit.stats.composite.widening import (
    level_for_ranks,
    share_unknown,
    widen_scores,
    widen_values,
)
from reportkit.stats.confidence import ConfidenceDistribution, OwnRanks, unshrunk
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.pairwise import PairwiseTally
from reportkit.stats.posterior import calibrated_posterior
from reportkit.stats.ranks import RankSummary, RankTally
from reportkit.stats.tally import Count, Sums, Tally, run_tallies
from reportkit.stats.threads import THREADS, one_thread

Score = Callable[[np.ndarray], np.ndarray]  # from (measures, draws, units) z-scores

# Few units' draws are far from any simple shape, so some are kept and their limits are counted.
MOST_UNITS_COUNTED, MOST_DRAWS_KEPT = 60, 10_000
NESTED_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class CompositeRanks:
    """Scores and z-scores are oriented so that higher is better."""

    overall: RankSummary  # with `within` where there are groups
    domains: dict[str, RankSummary]  # each among the units to which some of it applies
    adjusted: RankSummary | None  # had every unit the average covariates
    score: Estimate  # (units,)
    own_sd: np.ndarray  # the score's SD, split into a unit's own part
    shared_sd: np.ndarray  # and the part that moves with its group
    values: Estimate  # (measures, units), each on its own scale
    z: np.ndarray  # (measures, units): mean z-scores
    pairwise: np.ndarray | None  # [i, k]: the chance that paired unit i is worse than k


def rank_composite(
    fit: CompositeFit,
    draws: int,
    seed: int,
    level: float,
    progress: Progress | None = None,
    overall_only: bool = False,
    threads: int | None = None,
    score: Score | None = None,
    top: int | None = None,
    paired: np.ndarray | None = None,
) -> CompositeRanks:
    """Draw, rank and summarise. The result does not depend on the number of threads.

    `overall_only` leaves out ranks within groups, by domain and adjusted for covariates. `score`
    takes the place of the weighted mean. `paired` lists any units to compare in pairs.
    """
    sizes = chunk_sizes(fit, draws)
    work = _Pass(fit, seed, overall_only, sizes, score or partial(to_score, fit), top, paired)
    threads = threads or THREADS
    tallies: dict[str, Tally] = {**work.tallies, **({"pairs": work.pairs} if work.pairs else {})}
    totals = run_tallies(work.add, range(len(sizes)), tallies, threads, progress)
    means = {name: pool_twins(total / draws, fit.twins) for name, total in totals.items()}
    rank_level = level_for_ranks(level, fit.skew)
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        summaries = pool.map(lambda tally: tally.summary(rank_level), work.tallies.values())
        values = _value_estimates(fit, means["values"], level)
        ranks = list(summaries)
        pairwise = work.pairs.chances() if work.pairs else None
    scores = skewed_estimate(means["index"], level)
    shared = _shared_sd(fit.layout.group, scores, means["with_group"])
    if work.kept:
        kept = np.concatenate([work.kept[number] for number in range(len(sizes))], axis=1)
        limits = counted_limits(kept, fit.twins, level)
        origin, unit = value_scale(fit.inputs)
        low, high = origin + unit * limits[:, :-1]
        values = _around_mean(values, low, high)
        scores = _around_mean(scores, *limits[:, -1])
    if fit.inflation:
        unknown = share_unknown(fit.measures, means["z"])
        scores = widen_scores(scores, unknown)
        values = widen_values(fit.measures, values, fit.inflation, unknown)
        span = partial(
            _spanning_own_data, work, _nested_moments(work) if fit.source else means, level
        )
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            ranks = list(pool.map(span, work.tallies, ranks))
    # Only a domain's tally has groups among the others: those it applies to, and the rest.
    overall, *others = ranks
    others = [each.within or each for each in others]
    return CompositeRanks(
        overall=overall,
        domains=dict(zip(work.domains, others, strict=False)),
        adjusted=others[-1] if work.adjusts else None,
        score=scores,
        own_sd=np.sqrt(scores.sd**2 - shared**2),
        shared_sd=shared,
        values=values,
        z=means["z"],
        pairwise=pairwise,
    )


class _Pass:
    """The tallies: of the index, then of each domain, then of the adjusted index."""

    def __init__(
        self,
        fit: CompositeFit,
        seed: int,
        overall_only: bool,
        sizes: list[int],
        score: Score,
        top: int | None,
        paired: np.ndarray | None,
    ) -> None:
        self.fit, self.seed, self.sizes, self.score = fit, seed, sizes, score
        self.keep_every = ceil(sum(sizes) / MOST_DRAWS_KEPT)
        self.keeps = fit.method == "calibrated" and len(fit.twins) <= MOST_UNITS_COUNTED
        self.kept: dict[int, np.ndarray] = {}  # by chunk: the measures' values, then the score
        names = dict.fromkeys(measure.domain for measure in fit.measures)
        self.domains = [] if overall_only or len(names) < 2 else [name for name in names if name]
        self.adjusts = not overall_only and fit.layout.covariates.stop > 1
        self.adjusts &= fit.source is None or fit.source.adjusts
        units = len(fit.twins)
        self.pairs = None if paired is None else PairwiseTally(paired, fit.twins)
        self.groups = {"index": fit.layout.group if fit.grouped and not overall_only else None}
        for domain in self.domains:
            members = fit.members(domain)
            self.groups[f"domain {domain}"] = None if members.all() else members
        self.groups |= {"adjusted": None} if self.adjusts else {}
        self.tallies = {
            name: RankTally(units, top, groups, fit.twins) for name, groups in self.groups.items()
        }

    def scores(self, fit: CompositeFit, tables: list[np.ndarray]) -> dict[str, np.ndarray]:
        """Return each tally's (draws, units) scores. The values in `tables` become z-scores."""
        z, *adjusted = (to_z(fit, values) for values in tables)
        scores = [
            self.score(z).astype(np.float32, copy=False),
            *(to_score(fit, z, domain) for domain in self.domains),
            *map(self.score, adjusted),
        ]
        return dict(zip(self.groups, scores, strict=True))

    def add(self, number: int, count: Count) -> Sums:
        """Tally one chunk, and return its sums over the draws."""
        fit, draws = self.fit, self.sizes[number]
        values, *_ = tables = draw_values(fit, self.seed, number, draws, self.adjusts)
        sums = {"values": np.stack([power_sums(measure, 2) for measure in values], axis=1)}
        kept = values[:, :: self.keep_every].copy() if self.keeps else None
        scores = self.scores(fit, tables)
        for name, each in scores.items():
            count(name, each)
            sums[name] = power_sums(each, 3 if name == "index" else 2)
        score = scores["index"]
        if self.pairs:
            count("pairs", score)
        if kept is not None:
            self.kept[number] = np.concatenate([kept, score[None, :: self.keep_every]])
        group_totals = (fit.layout.membership @ score.T).T.take(fit.layout.group, axis=1)
        return sums | {
            "z": (np.ones(draws, np.float32) @ values).astype(float),
            "with_group": np.einsum("du,du->u", score, group_totals).astype(float),
        }


@one_thread()
def _nested_moments(work: _Pass) -> Sums:
    """Return the first two moments of each score under the nested model, which borrows nothing."""
    fit, moments = replace(work.fit, source=None), dict.fromkeys(work.groups, np.zeros(1))
    for number, size in enumerate(chunk_sizes(fit, NESTED_DRAWS)):
        scores = work.scores(fit, draw_values(fit, work.seed, number, size, work.adjusts))
        moments = {n: moments[n] + power_sums(scores[n], 2) / NESTED_DRAWS for n in moments}
    return moments


def _spanning_own_data(
    work: _Pass, moments: Sums, level: float, name: str, ranks: RankSummary
) -> RankSummary:
    """Return one tally's ranks, with limits that also span those from each unit's own data.

    The others' scores come from the model of one measure. Its flexible prior knows where a skewed
    table ends, which the index's normal effects do not.
    """
    domain = name.removeprefix("domain ") if name.startswith("domain ") else None
    own = own_scores(work.fit, *mean_and_sd(moments[name]), domain)
    tally = OwnRanks(ConfidenceDistribution.mid_p(own), level, work.groups[name])
    for chunk in calibrated_posterior(own, fit_mixed(own)).draws(tally.tables, work.seed):
        tally.add(chunk)
    return tally.spanning(_holding_its_rank(ranks), work.fit.twins)


def _value_estimates(fit: CompositeFit, moments: np.ndarray, level: float) -> Estimate:
    origin, unit = value_scale(fit.inputs)
    mean, sd = mean_and_sd(moments)
    mean, sd = origin + unit * mean, unit * sd
    limits = [
        matched_interval(measure.value_family, mean[index], sd[index], level)
        for index, measure in enumerate(fit.measures)
    ]
    return Estimate(mean, sd, *np.stack(limits, axis=1))


def _around_mean(estimate: Estimate, low: np.ndarray, high: np.ndarray) -> Estimate:
    """A few wild draws can carry a mean past its limits."""
    return replace(estimate, low=np.fmin(low, estimate.mean), high=np.fmax(high, estimate.mean))


def _holding_its_rank(ranks: RankSummary) -> RankSummary:
    """Expected ranks crowd towards the middle, so their order can fall outside a tight interval."""
    low, high = np.minimum(ranks.low, ranks.rank), np.maximum(ranks.high, ranks.rank)
    within = ranks.within and _holding_its_rank(ranks.within)
    return replace(ranks, low=low, high=high, model_low=low, model_high=high, within=within)


def _shared_sd(group: np.ndarray, score: Estimate, with_group: np.ndarray) -> np.ndarray:
    """Each unit's loading on one error common to its group, from its covariance with the rest."""
    members = np.bincount(group)
    with_rest = with_group - score.mean * np.bincount(group, score.mean)[group] - score.sd**2
    rest = np.sqrt(np.maximum(np.bincount(group, with_rest), 0) * (members - 1) / members)[group]
    return np.clip(with_rest / np.where(rest > 0, rest, np.inf), 0, score.sd)


def own_scores(
    fit: CompositeFit, mean: np.ndarray, sd: np.ndarray, domain: str | None = None
) -> Observations:
    """Return the likelihood of each unit's score, from its mean and SD in the nested model.

    The index is taken as linear in the parts, a'x. Along a, the prior is divided out of the
    posterior. Across it the prior stays, or one noisy measure would leave every rank open.
    """
    layout, pooling = fit.layout, part_pooling(fit.inputs) * [part.scale for part in fit.inputs]
    weights = np.array([m.sign * m.weight * (domain in (None, m.domain)) for m in fit.measures])
    residuals, variances = [], []
    for posterior in fit.posteriors:
        coefficients, groups, predictors = posterior.mean
        root = pooling @ posterior.unit_root  # (units, measures, parts)
        spread = np.var(predictors @ pooling.T, axis=0) + np.sum(root**2, axis=2).mean(axis=0)
        gradient = fit.applies.T * weights / np.sqrt(spread)
        effects = (predictors - layout.design @ coefficients - groups[layout.group]) @ pooling.T
        residuals.append(np.sum(gradient * effects, axis=1))
        variances.append(np.sum(np.einsum("um,ump->up", gradient, root) ** 2, axis=1))
    residual, variance = np.mean(residuals, axis=0), np.mean(variances, axis=0)
    scored = variance > 0  # a domain may not apply to a unit
    reliability = 1 - variance / np.mean((np.square(residuals) + variances)[:, scored])
    distance = sd * residual / np.sqrt(np.where(scored, variance, 1))
    return unshrunk(mean, np.where(scored, sd, 1), distance, reliability * scored)
