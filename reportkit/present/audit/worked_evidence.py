"""One unit's standardised rate or mean score, from the file to its own level."""

from collections.abc import Iterator

from scipy.special import ndtri

from reportkit.data.measures.roles import DENOMINATORS
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.likelihoods.standardised import StandardisedRates
from reportkit.present.audit.arithmetic import operand
from reportkit.present.terms import terms_of
from reportkit.stats.scores import STEEPEST
from reportkit.text.words import decimals_for, number, significant

GIVEN = ["events", *DENOMINATORS, "effective", "estimate", "se", "ci_low", "ci_high"]
Steps = Iterator[tuple[str, str]]


def behind_the_figure(evidence: Likelihood, row: int) -> Steps:
    """Nothing, for evidence that the file gives as it stands."""
    if isinstance(evidence, StandardisedRates) and evidence.units["printed"].iloc[row]:
        yield from _rate(evidence, row)
    elif isinstance(evidence, MeanScores):
        yield from _mean(evidence, row)


def _rate(evidence: StandardisedRates, row: int) -> Steps:
    standard, terms = evidence.standard, terms_of(evidence)
    (events, range_variance, people), times = (
        (v[row] for v in evidence.by_age),
        terms.display.multiplier,
    )
    per = operand(times)
    for group, w, d, added, n in zip(
        standard.labels, standard.weights, events, range_variance, people, strict=True
    ):
        each = times * w / n
        yield (
            terms.say("audit.age-group", ages=group, is_range=bool(added or d % 1)),
            f"{per} × {operand(w)} × {operand(d)} / {operand(n)} = {_result(each * d)}; "
            f"{operand(each)}² × {operand(d + added)} = {_result(each**2 * (d + added))}",
        )
    given, effect = evidence.units.iloc[row], evidence.design_effect[row]
    rate, variance = operand(times * given["rate"]), operand(times**2 * given["variance"] * effect)
    count, level = given["filled"] / effect, evidence.settings.level
    yield f"Standardised rate R{terms.display.units}, the sum of the shares", rate
    yield terms.say("audit.rate-variance", effect=effect), f"{variance} and {operand(count)}"
    z, limits = operand(ndtri((1 + level) / 2)), times * evidence.dobson.limits(level)[:, row]
    for end, sign, at, limit in (
        ("lower", "−", count, limits[0]),
        ("upper", "+", count + 1, limits[1]),
    ):
        byar = f"{operand(at)} × (1 − 1/(9 × {operand(at)}) {sign} {z}/(3 × √{operand(at)}))³"
        scaled = f"{rate} + √({variance} / {operand(count)}) × ({byar} − {operand(count)})"
        yield f"Its {end} {terms.level} limit, by Dobson's method", f"{scaled} = {_result(limit)}"
    y, size, _ = (values[row] for values in evidence.inputs)
    yield "Effective population n", operand(size)
    yield "Effective count y", f"{rate} × {operand(size)} / {per} = {_result(y)}"


def _mean(evidence: MeanScores, row: int) -> Steps:
    adjusted, *others = (values[row] for values in evidence.summaries)
    given, curve, v = evidence.units.iloc[row], evidence.curve, evidence.inputs[1][row]
    sd, people, freedom, usual = map(operand, (*others, evidence.usual_variance))
    decimals = decimals_for([v**0.5]) + 1  # scores may differ little beside their size
    mean, mix, x = (operand(s, decimals + 3) for s in (given["estimate"], given["mix"], adjusted))
    yield "People, and their mean score", f"{operand(given['trials'])} and {mean}"
    if evidence.adjusted:
        less = f"{mean} − {mix} = {number(adjusted, decimals)}"
        yield "That mean less what its case mix adds", less
    if evidence.settings.method == "published":
        yield "Variance v of its mean", f"{usual} / {people} = {_result(v)}"
        return
    yield "SD of their scores, and its degrees of freedom f", f"{sd} and {freedom}"
    if curve:
        middle, reach = (operand(value, decimals + 3) for value in curve)
        slope, is_straight = operand(given["slope"]), given["slope"] >= STEEPEST
        bend = "" if is_straight else f"1 / (1 + ({x} − {middle}) / {reach}) = "
        yield "Slope g of the shifted log there", bend + _result(given["slope"])
        sd = f"({slope} × {sd})"
    k = operand(evidence.scatter.prior_people)
    blend = f"({freedom} × {sd}² + {k} × {usual}) / ({freedom} + {k})"
    yield "Variance v of its mean", f"{blend} / {people} = {_result(v)}"
    if curve:
        log = f"{middle} − {reach} × log({slope})"
        if is_straight:
            log += f" + {STEEPEST} × ({x} − {middle}) + {STEEPEST - 1} × {reach}"
        level = number(evidence.own.mean[row], decimals)
        yield "Its mean on that scale", f"{log} + {operand(v)} / (2 × {reach}) = {level}"


def _result(value: float) -> str:
    return significant(value, 5) if value else "0"
