"""One pass over the draws that ranks the index in every way and summarises its measures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from threading import Lock

import numpy as np

from reportkit.stats.composite.draws import chunk_sizes, draw_values, to_score, to_z, value_scale
from reportkit.stats.composite.fit import CompositeFit, part_pooling
from reportkit.stats.composite.intervals import (
    Estimate,
    level_for_ranks,
    matched_interval,
    mean_and_sd,
    power_sums,
    share_unknown,
    skewed_estimate,
    widen_scores,
    widen_values,
)
from reportkit.stats.composite.joint import Progress
from reportkit.stats.confidence import ConfidenceDistribution, own_rank_limits, spanning, unshrunk
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.pairwise import PairwiseTally
from reportkit.stats.posterior.calibrated import calibrated_posterior
from reportkit.stats.ranks import RankSummary, RankTally, pool_twins
from reportkit.stats.threads import THREADS, one_thread
from reportkit.workers import workers

Score = Callable[[np.ndarray], np.ndarray]  # from (measures, draws, units) z-scores
Sums = dict[str, np.ndarray]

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


@one_thread()
def rank_composite(
    fit: CompositeFit,
    draws: int,
    seed: int,
    level: float,
    progress: Progress | None = None,
    overall_only: bool = False,
    threads: int = THREADS,
    score: Score | None = None,
    top: int = 1,
    paired: np.ndarray | None = None,
) -> CompositeRanks:
    """Return the ranks and estimates from so many `draws`.

    The result does not depend on the number of threads: tallies are whole numbers, so their order
    is free, and sums are added in the chunks' order.

    `overall_only` leaves out ranks within groups, by domain and adjusted for covariates. `score`
    takes the place of the weighted mean. `paired` lists any units to compare in pairs.
    """
    scoring = _Scoring(fit, seed, score or partial(to_score, fit), overall_only)
    work = _Pass(scoring, draws, top, paired)
    with workers(threads) as pool:
        totals: Sums = {}
        for done, sums in enumerate(pool.map(work.add, range(len(work.sizes))), start=1):
            totals = {name: totals.get(name, 0) + values for name, values in sums.items()}
            if progress:
                progress(done, len(work.sizes))
        means = {name: pool_twins(total / draws, fit.twins) for name, total in totals.items()}
        nested = scoring.nested_moments() if fit.source and fit.inflation else means

        def summarise(name: str) -> RankSummary:
            ranks = work.tallies[name].summary(level_for_ranks(level, fit.skew))
            if not fit.inflation:
                return ranks
            return scoring.spanning_own(name, ranks, nested[name], level)

        summaries = pool.map(summarise, scoring.groups)
        values = _value_estimates(fit, means["values"], level)
        overall, *others = summaries

    scores = skewed_estimate(means["index"], level)
    shared = _shared_sd(fit.layout.group, scores, means["with_group"])
    if work.kept:
        kept = np.concatenate([work.kept[number] for number in sorted(work.kept)], axis=1)
        limits = np.quantile(kept, [(1 - level) / 2, (1 + level) / 2], axis=1)
        limits = pool_twins(limits, fit.twins)
        origin, unit = value_scale(fit.inputs)
        values = _around_mean(values, *(origin + unit * limits[:, :-1]))
        scores = _around_mean(scores, *limits[:, -1])
    if fit.inflation:
        unknown = share_unknown(fit.measures, means["z"])
        scores = widen_scores(scores, unknown)
        values = widen_values(fit.measures, values, fit.inflation, unknown)
    # Only a domain's tally has groups among the others: those it applies to, and the rest.
    others = [each.within or each for each in others]
    return CompositeRanks(
        overall=overall,
        domains=dict(zip(scoring.domains, others, strict=False)),
        adjusted=others[-1] if scoring.adjusts else None,
        score=scores,
        own_sd=np.sqrt(scores.sd**2 - shared**2),
        shared_sd=shared,
        values=values,
        z=means["z"],
        pairwise=work.pairs.chances() if work.pairs else None,
    )


class _Scoring:
    """The scores that are ranked: the index, then each domain, then the adjusted index."""

    def __init__(self, fit: CompositeFit, seed: int, score: Score, overall_only: bool) -> None:
        self.fit, self.seed, self.score = fit, seed, score
        names = dict.fromkeys(measure.domain for measure in fit.measures)
        self.domains = [] if overall_only or len(names) < 2 else [name for name in names if name]
        self.adjusts = not overall_only and fit.layout.covariates.stop > 1
        self.adjusts &= fit.source is None or fit.source.adjusts
        # By each score's name, any groups within which it is ranked too.
        self.groups = {"index": fit.layout.group if fit.grouped and not overall_only else None}
        for domain in self.domains:
            members = fit.members(domain)
            self.groups[f"domain {domain}"] = None if members.all() else members
        self.groups |= {"adjusted": None} if self.adjusts else {}

    def scores(self, tables: list[np.ndarray]) -> dict[str, np.ndarray]:
        """Return the (draws, units) scores by name. The values in `tables` become z-scores."""
        z, *adjusted = (to_z(self.fit, values) for values in tables)
        index = self.score(z).astype(np.float32, copy=False)
        domains = (to_score(self.fit, z, domain) for domain in self.domains)
        return dict(zip(self.groups, [index, *domains, *map(self.score, adjusted)], strict=True))

    def nested_moments(self) -> Sums:
        """Return each score's first two moments under the nested model, which borrows nothing."""
        fit, moments = replace(self.fit, source=None), dict.fromkeys(self.groups, np.zeros(1))
        for number, size in enumerate(chunk_sizes(fit, NESTED_DRAWS)):
            scores = self.scores(draw_values(fit, self.seed, number, size, self.adjusts))
            moments = {n: moments[n] + power_sums(scores[n], 2) / NESTED_DRAWS for n in moments}
        return moments

    def spanning_own(
        self, name: str, ranks: RankSummary, moments: np.ndarray, level: float
    ) -> RankSummary:
        """Return one score's ranks, with limits that also span those from each unit's own data.

        The others' scores come from the model of one measure. Its flexible prior knows where a
        skewed table ends, which the index's normal effects do not.
        """
        domain = name.removeprefix("domain ") if name.startswith("domain ") else None
        own, groups = own_scores(self.fit, *mean_and_sd(moments), domain), self.groups[name]
        others = calibrated_posterior(own, fit_mixed(own)).draws
        confidence = ConfidenceDistribution.mid_p(own)
        limits = own_rank_limits(confidence, others, self.seed, level, groups)
        return spanning(_holding_its_rank(ranks), limits, groups, self.fit.twins, True)


class _Pass:
    """The tallies, to which several threads add chunks of draws."""

    def __init__(self, scoring: _Scoring, draws: int, top: int, paired: np.ndarray | None) -> None:
        fit, units = scoring.fit, len(scoring.fit.twins)
        self.scoring, self.sizes = scoring, chunk_sizes(fit, draws)
        self.keep_every = ceil(draws / MOST_DRAWS_KEPT)
        self.keeps = fit.method == "calibrated" and units <= MOST_UNITS_COUNTED
        self.kept: dict[int, np.ndarray] = {}  # by chunk: the measures' values, then the score
        self.pairs = None if paired is None else PairwiseTally(paired, fit.twins)
        self.tallies = {n: RankTally(units, top, by, fit.twins) for n, by in scoring.groups.items()}
        self.locks = {name: Lock() for name in self.tallies}

    def add(self, number: int) -> Sums:
        """Tally one chunk, and return its sums over the draws."""
        scoring, fit, draws = self.scoring, self.scoring.fit, self.sizes[number]
        values, *_ = tables = draw_values(fit, scoring.seed, number, draws, scoring.adjusts)
        sums = {"values": np.stack([power_sums(measure, 2) for measure in values], axis=1)}
        kept = values[:, :: self.keep_every].copy() if self.keeps else None
        scores = scoring.scores(tables)
        for name, each in scores.items():
            with self.locks[name]:
                self.tallies[name].add(each)
                if self.pairs and name == "index":
                    self.pairs.add(each)
            sums[name] = power_sums(each, 3 if name == "index" else 2)
        score = scores["index"]
        if kept is not None:
            self.kept[number] = np.concatenate([kept, score[None, :: self.keep_every]])
        group_totals = (fit.layout.membership @ score.T).T.take(fit.layout.group, axis=1)
        return sums | {
            "z": (np.ones(draws, np.float32) @ values).astype(float),
            "with_group": np.einsum("du,du->u", score, group_totals).astype(float),
        }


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
    pooling = part_pooling(fit.inputs) * [part.scale for part in fit.inputs]
    weights = np.array([m.sign * m.weight * (domain in (None, m.domain)) for m in fit.measures])
    residuals, variances = [], []
    for posterior in fit.posteriors:
        root = pooling @ posterior.unit_root  # (units, measures, parts)
        spread = np.var(posterior.mean.predictors @ pooling.T, axis=0) + np.sum(root**2, 2).mean(0)
        gradient = fit.applies.T * weights / np.sqrt(spread)
        residuals.append(np.sum(gradient * (posterior.unit_effects @ pooling.T), axis=1))
        variances.append(np.sum(np.einsum("um,ump->up", gradient, root) ** 2, axis=1))
    residual, variance = np.mean(residuals, axis=0), np.mean(variances, axis=0)
    scored = variance > 0  # a domain may not apply to a unit
    reliability = 1 - variance / np.mean((np.square(residuals) + variances)[:, scored])
    distance = sd * residual / np.sqrt(np.where(scored, variance, 1))
    return unshrunk(mean, np.where(scored, sd, 1), distance, reliability * scored)
