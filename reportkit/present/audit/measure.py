"""The intermediate results of a report on one measure."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.blocks import Block, Figure, Table
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.models.fitted import UNEQUAL
from reportkit.models.mixed import ALARM, Model
from reportkit.models.one_measure import Calibrated
from reportkit.models.posterior import Posterior
from reportkit.present import about
from reportkit.present.audit.review import Review
from reportkit.present.audit.steps import FAMILIES, by_unit, listing
from reportkit.present.borrowing import workings
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, canvas, captioned, styled
from reportkit.present.tables.columns import facts_table, with_interval
from reportkit.present.terms import terms_of
from reportkit.ranks.flags import Flags
from reportkit.stats.families import POISSON
from reportkit.stats.funnel import FittedSpread
from reportkit.text.words import capital, chance, number, significant

POINTS, MOST_BARS = 121, 40


def own_estimates(evidence: Likelihood) -> Table:
    """Return the first units' own estimates and variances, on the link scale."""
    terms, (y, n, offset) = terms_of(evidence), evidence.inputs
    values = {"y": y, "s²" if not evidence.family.is_count else "n": n}
    if offset.any():
        values["Offset o"] = offset
    values |= {"Level θ̂": evidence.own.mean, "Error s": evidence.own.variance**0.5}
    note = terms.say(
        "audit.own",
        family=FAMILIES[evidence.family],
        scale=evidence.scale.name,
        regression=evidence.adjustment,
        by_expected=evidence.family is POISSON and "expected" in evidence.units,
        ranges=evidence.hidden.any(),
        interval="ci_low" in evidence.units and not evidence.family.is_count,
        reach=ndtri((1 + evidence.settings.ci_level) / 2),
    )
    shown = {label: np.where(evidence.hidden, np.nan, column) for label, column in values.items()}
    notes = [note, about.small_counts(evidence), about.dependence(evidence)]
    return by_unit(terms, ["Own estimates", *notes], shown, evidence.data.focus.units)


def fit(model: Model) -> list[Block]:
    """Return the mixed model's estimates."""
    fitted, own, terms = model.fit, model.evidence.own, terms_of(model)
    if model.settings.smoothed:
        facts = {
            "Variance of the published estimates": significant(own.mean.var()),
            "Mean squared error": significant(own.variance.mean()),
            "τ², their sum": significant(model.variance),
            "Median squared error s²": significant(model.noise),
            "Rankability, 1 − s²/τ²": number(model.rankability, 3),
        }
        return [facts_table(terms.paragraphs("audit.fit-smoothed"), facts)]
    facts = {
        "Mean level μ": significant(model.centre, 4),
        "Variance between units τ²": significant(model.variance, 4),
        "Median s²": significant(model.noise, 4),
        "Rankability ρ": number(model.rankability, 3),
        "Log likelihood": number(fitted.log_likelihood, 2),
        "Iterations to converge": number(fitted.iterations),
        "p that all are alike, by likelihood ratio": p_value(model.others.likelihood_ratio_p),
        "p that all are alike, by Cochran's Q": p_value(model.others.cochran_p),
    }
    if isinstance(evidence := model.evidence, MeanScores):
        facts["Variance of one score within a unit"] = significant(evidence.usual_variance, 4)
        facts["Skewness of those scores"] = number(evidence.scatter.skewness, 2)
    for name, trend in {"log size": model.trends.size, "mean risk": model.trends.risk}.items():
        if trend:
            facts[f"Slope on {name}"] = f"{significant(trend.slope)} (p {p_value(trend.p_value)})"
    passage = terms.paragraphs("audit.fit", unequal=UNEQUAL, standouts=model.standouts.tolist())
    return [facts_table(passage, facts)]


def p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else number(p, 3)


def shrinkage(paper: Posterior, weight: np.ndarray, used: Posterior) -> Table:
    """Return the Dutch paper's step. `used` is the posterior that the report's ranks come from."""
    model, terms = paper.model, terms_of(paper.model)
    working = np.where(model.evidence.hidden, np.nan, [model.working.mean, model.working.variance])
    values = {"θ*": working[0], "s*²": working[1], "Weight w": weight}
    values |= {"Mean m": paper.mean, "Variance v": paper.sd**2}
    note = terms.say("audit.shrinkage", used=used is paper, model=used.name)
    return by_unit(terms, ["Empirical Bayes estimates", note], values, model.data.focus.units)


def true_levels(posterior: Posterior) -> list[Block]:
    """Return the posterior's account of the true levels; of an index, only what it borrowed."""
    model = posterior.model
    terms, focus = terms_of(model), model.data.focus.units
    blocks = workings(posterior) if posterior.borrowing else []
    if model.data.is_index:
        return blocks
    own = np.where(model.evidence.hidden, np.nan, model.evidence.own.mean)
    values = {"Own level θ̂": own, "Mean m": posterior.mean, "SD √v": posterior.sd}
    if isinstance(posterior, Calibrated):
        prior = posterior.prior
        values |= {"Trend": prior.trend, "Shift": prior.shift} if prior.effect else {}
        spread = with_interval(significant, prior.sd, prior.sd_low, prior.sd_high)
        facts = {
            "τ by maximum likelihood": significant(model.fit.unit_variance**0.5),
            "τ integrated over: median (95% interval)": spread,
            **{f"Weight on the {form} form": chance(share) for form, share in prior.forms.items()},
            "Share of units that are outliers": f"{prior.outlier_share:.2%}",
        }
        blocks.append(facts_table(["The distribution of true levels"], facts))
    return [*blocks, by_unit(terms, [f"True levels: {posterior.name}"], values, focus)]


def flag_counts(flags: Flags) -> Table:
    """Return how many units are beyond each kind of limit."""
    terms, evidence, spread = terms_of(flags.model), flags.model.evidence, flags.spread
    tests = {
        "flag": terms.level,
        "flag_fdr": f"{terms.level}, allowing for the number of {terms.noun.many}",
        "flag_998": "99.8%",
        "flag_998_overdispersed": "99.8%, with overdispersion",
    }
    tests = {column: label for column, label in tests.items() if column in flags.table}
    verdicts = ["better", "unclear", "worse"] + ["withheld"] * bool(evidence.hidden.any())
    counts = {capital(each): [flags.count(each, column) for column in tests] for each in verdicts}
    passage = terms.paragraphs(
        "audit.flags",
        reference=flags.reference,
        family=evidence.family,
        spread=spread,
        widened=spread.true_levels(ALARM) if isinstance(spread, FittedSpread) else None,
    )
    return listing(passage, {"Level": tests.values(), **counts})


@styled
def distribution(review: Review, edges: np.ndarray, *masses: np.ndarray) -> Figure:
    """Return the main table's own levels under two curves: the fitted one, and the plain normal.

    Each of `masses` has the share of true levels in each step between `edges`.
    """
    case, terms = review.main, terms_of(review.main.model)
    assert case.prior
    own = (case.evidence.own.mean - case.prior.trend)[case.evidence.compared.notna()]
    below = [np.append(0, np.cumsum(mass)) for mass in masses]
    ends = np.append(np.interp([0.005, 0.995], below[0], edges), own)
    levels = np.linspace(ends.min(), ends.max(), POINTS)
    figure, axes = canvas(2.8)
    heights, cuts = np.histogram(own, min(MOST_BARS, 6 + len(own) // 3), (levels[0], levels[-1]))
    *labels, heading = terms.paragraphs("audit.distribution", scale=case.evidence.scale.name)
    heights = heights / max(len(own), 1) / np.diff(cuts)
    axes.stairs(heights, cuts, fill=True, color=CONTEXT, label=labels[0])
    for shares, label, colour, line in zip(below, labels[1:], (NAVY, ORANGE), "-:", strict=True):
        density = np.gradient(np.interp(levels, edges, shares), levels)
        axes.plot(levels, density, line, color=colour, label=label)
    axes.set(xlabel=heading, yticks=[])
    axes.legend()
    sets = [(each.name, 0, each.prior) for each in review.cases if each.prior]
    sets += [(case.name, n, prior) for n, prior in enumerate(case.prior.wider, 1)]
    tables = {(name, n): pd.DataFrame(prior.distributions).iloc[:, ::-1] for name, n, prior in sets}
    data = pd.concat(tables, names=["table", "set"]).reset_index(["table", "set"])
    return captioned(terms, "true-levels", figure, data, prior=case.prior, table=case.name)
