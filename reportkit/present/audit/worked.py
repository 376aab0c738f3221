"""One unit followed through the whole calculation, with arithmetic that a reviewer can repeat."""

import numpy as np

from reportkit.blocks import Table
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.models.one_measure import PlugIn
from reportkit.models.posterior import Posterior
from reportkit.present.audit.arithmetic import own_formulas
from reportkit.present.audit.steps import example_unit, p_value, plain
from reportkit.present.audit.worked_evidence import GIVEN, Steps, behind_the_figure
from reportkit.present.tables.columns import facts_table, number_column
from reportkit.present.terms import on_its_side, terms_of
from reportkit.ranks.flags import Flags
from reportkit.ranks.policy import apply_policy
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.text.words import chance, listed, number, places, quarter_name, significant

MOST_TERMS = 15  # of a sum that is written out


def one_unit(
    ranking: Ranking, sets: GuaranteedSets | None = None, flags: Flags | None = None
) -> Table:
    """Return the arithmetic of one unit's row of the league table."""
    terms, unit = terms_of(ranking), example_unit(ranking)
    steps: dict[str, str] = {}
    if not ranking.data.is_index:
        steps |= dict(_own(ranking.evidence, unit)) | dict(_true_level(ranking, unit))
    if ranked := ranking.settings.show_ranks:
        steps |= dict(_rank(ranking, unit))
    if sets and ranked:
        low, high = sets.table.iloc[unit][["guaranteed_low", "guaranteed_high"]]
        steps["Units surely better, and surely worse"] = f"{low - 1:,} and {len(ranking) - high:,}"
        steps["So its marginal set is"] = places(low, high)
    if flags:
        steps |= dict(_flag(flags, unit))
        if outliers := flags and apply_policy(flags):
            steps["And by the policy's limits, its status is"] = outliers.latest.status[unit]
    caption = terms.say("audit.one-unit", name=terms.opening([unit]), index=ranking.data.is_index)
    return facts_table(caption, steps)


def by_hand(
    posterior: Posterior,
    unit: int,
    levels: np.ndarray,
    prior: np.ndarray,
    likelihood: np.ndarray,
    weight: np.ndarray,
    shift: float,
) -> Table:
    """Return Bayes' rule for one unit, on a few bands of levels."""
    terms = terms_of(posterior.model)
    caption, *notes = terms.paragraphs(
        "audit.by-hand",
        name=terms.opening([unit]),
        mean=weight @ levels + shift,
        shift=shift,
        exact=posterior.mean[unit],
    )
    values = {"Level": levels, "Prior": prior, "Likelihood": likelihood, "Weight": weight}
    columns = [number_column(label, column, plain) for label, column in values.items()]
    columns[0] = columns[0].model_copy(update={"names_row": True})
    return Table(caption=caption, columns=columns, notes=notes)


def _own(evidence: Likelihood, unit: int) -> Steps:
    if evidence.hidden[unit]:
        return
    terms, own = terms_of(evidence), evidence.own
    given = evidence.units.iloc[unit].filter(GIVEN)
    from_file = ", ".join(f"{name} {value:,.6g}" for name, value in given.dropna().items())
    yield from list(behind_the_figure(evidence, unit)) or [("From the file", from_file)]
    figure = evidence.compared[unit]
    yield "Own figure", terms.hidden if np.isnan(figure) else terms.display.text(figure)
    if (effect := evidence.design_effect[unit]) != 1:
        yield "Design effect, which divides its counts or multiplies its variance", plain(effect)
    level, variance = own_formulas(evidence, unit)
    yield f"Own level θ̂, on the {evidence.scale.name} scale", level + plain(own.mean[unit])
    yield "Its variance s²", variance + plain(own.variance[unit])


def _true_level(ranking: Ranking, unit: int) -> Steps:
    posterior, model, row = ranking.posterior, ranking.model, ranking.table.iloc[unit]
    mean, variance = plain(posterior.mean[unit]), plain(posterior.sd[unit] ** 2)
    if isinstance(posterior, PlugIn) and posterior.as_published and not model.evidence.hidden[unit]:
        own, noise = model.working.mean[unit], model.working.variance[unit]
        tau2, mu = plain(model.variance), plain(model.centre)
        weight = plain(model.variance / (model.variance + noise))
        yield "As the fit sees them", f"θ* = {plain(own)}, s*² = {plain(noise)}"
        yield "Weight w on its own data", f"{tau2} / ({tau2} + {plain(noise)}) = {weight}"
        mean = f"{mu} + {weight} × ({plain(own)} − ({mu})) = {mean}"
        variance = f"(1 − {weight}) × {tau2} = {variance}"
    yield "True level: mean m", mean
    yield "True level: variance v", variance
    summary, display = ranking.summary, terms_of(ranking).display
    levels = (plain(end[unit]) for end in (summary.median, summary.low, summary.high))
    yield "Its median and interval", "{} ({} to {})".format(*levels)
    span = display.span(row["estimate_low"], row["estimate_high"])
    yield "Back on the report's scale", f"{display.text(row['estimate'])} ({span})"


def _rank(ranking: Ranking, unit: int) -> Steps:
    terms, row, units = terms_of(ranking), ranking.table.iloc[unit], len(ranking)
    expected = number(row["expected_rank"], 3)
    if units <= MOST_TERMS and not ranking.data.is_index:
        chances = ranking.pairwise.loc[row["unit"]].drop(row["unit"])
        total = f"{' + '.join(number(each, 3) for each in chances)} = {number(chances.sum(), 2)}"
        yield f"Sum of its chances of being worse than the other {units - 1:,}", total
        yield "Expected rank, 1 + that sum", expected
    else:
        yield "Expected rank, its average place in the plausible tables", expected
    yield "PCER", f"100 × ({expected} − 0.5) / {units:,} = {number(row['pcer'], 1)}"
    yield "Rank, 1 + the units with a lower expected rank", number(row["rank"])
    yield (
        f"Its {terms.level} interval, from its ranks in the draws",
        places(row["rank_low"], row["rank_high"]),
    )
    if ranking.data.is_index and terms.quarters:
        shares = map(on_its_side, ranking.ranks.quartile_probabilities[unit])
        verdict = "highly certain" if ranking.certain[unit] else "uncertain"
        yield "Share of draws in each quarter, best first", listed(map(chance, shares))
        yield "So it is in", f"the {quarter_name(row['quartile'])}, and that is {verdict}"


def _flag(flags: Flags, unit: int) -> Steps:
    evidence, display = flags.model.evidence, terms_of(flags.model).display
    if not flags.is_target:
        yield "The average", _average(evidence) + display.text(flags.reference)
    yield "The line, as a level", plain(float(evidence.family.link(flags.funnel.centre)))
    if evidence.settings.method == "calibrated":
        tails = (p_value(p[unit]) for p in (flags.funnel.p_above, flags.funnel.p_below))
        yield "Chance of a figure this high, and this low, were it at the line", " and ".join(tails)
    yield "Two-sided p-value", significant(flags.p_values[unit])
    yield "So against the line it is", flags.table["flag"].iloc[unit]


def _average(evidence: Likelihood) -> str:
    """All events over all cases, where that is what it is."""
    figures, role = evidence.figures, evidence.size_role
    if (
        "events" not in figures
        or evidence.measure.standard
        or figures["events"].isna().any()
        or (evidence.adjusted and not evidence.adjustment)
    ):
        return ""
    return f"{figures['events'].sum():,.6g} / {figures[role].sum():,.10g} = "
