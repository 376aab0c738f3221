"""One unit's standardised rate or mean score, from the file to its own level."""

from collections.abc import Iterator

from scipy.special import ndtri

from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.likelihoods.standardised import StandardisedRates
from reportkit.present.audit.arithmetic import operand
from reportkit.present.terms import terms_of

Steps = Iterator[tuple[str, str]]


def behind_the_figure(evidence: Likelihood, row: int) -> Steps:
    """Nothing, for evidence that the file gives as it stands."""
    if isinstance(evidence, StandardisedRates) and evidence.units["printed"].iloc[row]:
        yield from _rate(evidence, row)
    elif isinstance(evidence, MeanScores):
        yield from _mean(evidence, row)


def _rate(evidence: StandardisedRates, row: int) -> Steps:
    standard, terms = evidence.standard, terms_of(evidence)
    (events, doubt, people), times = (v[row] for v in evidence.by_age), terms.display.multiplier
    per = operand(times)
    for group, w, d, added, n in zip(
        standard.groups, standard.weights, events, doubt, people, strict=True
    ):
        each = times * w / n
        yield (
            terms.say("audit.age-group", ages=group.label, is_range=bool(added or d % 1)),
            f"{per} × {operand(w)} × {operand(d)} / {operand(n)} = {operand(each * d)}; "
            f"{operand(each)}² × {operand(d + added)} = {operand(each**2 * (d + added))}",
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
        yield f"Dobson's {end} {terms.level} limit", f"{scaled} = {operand(limit)}"
    y, size, _ = (values[row] for values in evidence.inputs)
    yield "Effective population n", operand(size)
    yield "Effective count y", f"{rate} × {operand(size)} / {per} = {operand(y)}"


def _mean(evidence: MeanScores, row: int) -> Steps:
    x, sd, people, freedom = (operand(values[row]) for values in evidence.summaries)
    given, curve, usual = evidence.units.iloc[row], evidence.curve, operand(evidence.usual_variance)
    mean, variance = operand(given["estimate"]), operand(evidence.inputs[1][row])
    yield "People, and their mean score", f"{operand(given['trials'])} and {mean}"
    if evidence.adjusted:
        yield "That mean less what its case mix adds", f"{mean} − {operand(given['mix'])} = {x}"
    if evidence.settings.method == "published":
        yield "Variance v of its mean", f"{usual} / {people} = {variance}"
        return
    yield "SD of their scores, and its degrees of freedom f", f"{sd} and {freedom}"
    if curve:
        middle, reach, slope = map(operand, (*curve, given["slope"]))
        bend = f"1 + ({x} − {middle}) / {reach}"
        yield "Slope of the shifted log there", f"1 / max({bend}, 1/3) = {slope}"
        sd = f"({sd} × {slope})"
    k = operand(evidence.scatter.prior_people)
    blend = f"({freedom} × {sd}² + {k} × {usual}) / ({freedom} + {k})"
    yield "Variance v of its mean", f"{blend} / {people} = {variance}"
    if curve:
        log = f"{middle} − {reach} × log({slope})"
        if given["slope"] >= 3:
            log += f" + 3 × ({x} − {middle}) + 2 × {reach}"
        level = operand(evidence.own.mean[row])
        yield "Its mean on that scale", f"{log} + {variance} / (2 × {reach}) = {level}"
