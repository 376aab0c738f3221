"""What a reader must be told about the data, the method and their limits."""

import numpy as np
import pandas as pd

from reportkit.analysis.evidence import Evidence
from reportkit.analysis.flags import hidden_outliers
from reportkit.analysis.model import REASONABLE, Model
from reportkit.analysis.ranking import Approach, Ranking
from reportkit.blocks import Prose
from reportkit.data.table import UnitTable
from reportkit.present.measure.terms import target_of, terms_of
from reportkit.present.words import agree, listed, number, share_in_words
from reportkit.stats.trend import Trend

APPROACH_NAMES: dict[Approach, str] = {
    "calibrated": "Calibrated model",
    "plug-in": "Plug-in method",
    "independent": "Independent method",
}


def cautions(ranking: Ranking) -> Prose:
    """What could mislead a reader of these data. Often there is nothing."""
    evidence, terms = ranking.evidence, terms_of(ranking.evidence)
    paragraphs = list(evidence.table.cautions)
    if (trend := ranking.model.size_trend) and "size" not in ranking.trends_used:
        larger = "Larger" if terms.size_label else "More precisely measured"
        way = "better" if (trend.slope > 0) == evidence.higher_is_better else "worse"
        paragraphs.append(
            f"{larger} {terms.noun.many} tend to do {way} in these data. The ranks do not assume "
            f"that trend, so they may {'flatter' if way == 'better' else 'understate'} the "
            f"{terms.noun.many} with the least data."
        )
    return Prose(paragraphs=paragraphs, style="caution")


def trends(ranking: Ranking) -> str:
    """Which units each was compared with, where not simply all, and what that assumes."""
    evidence, found, terms = ranking.evidence, ranking.model.trends, terms_of(ranking.evidence)
    one, many, sentences = terms.noun.one, terms.noun.many, []

    def way(trend: Trend) -> str:
        return "better" if (trend.slope > 0) == evidence.higher_is_better else "worse"

    if "size" in ranking.trends_used:
        if found.size:
            larger = "Larger" if terms.size_label else "More precisely measured"
            sentences.append(f"{larger} {many} tend to do {way(found.size)} in these data.")
        sentences.append(
            f"Small {many} were compared with small {many}: each figure is pulled towards that "
            f"of {many} of its own size. This assumes that a {one} with little data is like "
            "others of its size. It does not show that size is the cause, and it changes no flag."
        )
    if "risk" in ranking.trends_used and found.risk:
        sentences.append(
            f"Even after adjustment, {many} whose people are more likely to have the outcome tend "
            f"to do {way(found.risk)}, so each figure is pulled towards that of {many} with a "
            "similar case mix."
        )
    return " ".join(sentences)


def promise(ranking: Ranking) -> str:
    """What the report's main rank interval means."""
    terms, settings = terms_of(ranking.evidence), ranking.settings
    one, many = terms.noun.one, terms.noun.many
    if settings.smoothed:
        return (
            f"It holds {terms.level} of the ranks that are plausible given the publisher's own "
            "smoothed estimates and intervals, and is as reliable as the publisher's model."
        )
    if ranking.approach == "independent":
        return (
            f"It holds {terms.level} of the ranks that are plausible when each {one} is taken "
            f"alone. Where {many} are close, it misses the true rank more often than that suggests."
        )
    if ranking.approach == "plug-in":
        return (
            f"It holds {terms.level} of the plausible ranks if the spread between {many} is "
            f"exactly as estimated. With few {many}, or a small spread, it can be too narrow."
        )
    return (
        f"Across all {many}, about {terms.level} of these intervals hold the true rank. They do so "
        "less often for the truly best and worst, which are pulled towards the middle."
    )


def method(ranking: Ranking) -> Prose:
    terms, settings = terms_of(ranking.evidence), ranking.settings
    one, many = terms.noun.one, terms.noun.many
    towards = "the average"
    if used := ranking.trends_used:
        alike = (words for name, words in (("size", "size"), ("risk", "case mix")) if name in used)
        towards = f"that of {many} of its {listed(alike)}"
    shrunk = (
        f"Each {one}'s figure is pulled towards {towards}, the more so the less data lie behind it."
    )
    first = {
        "calibrated": f"{shrunk} The calibrated model allows for doubt about how widely, and in "
        f"what pattern, {many} truly differ.",
        "plug-in": f"{shrunk} As in Lingsma, Eijkemans and Steyerberg (2009), the estimated "
        "spread is treated as known.",
        "independent": f"As in Marshall and Spiegelhalter (1998), each {one}'s true figure is "
        "taken to be normal about its own estimate, with no pull towards the average.",
    }[ranking.approach]
    if settings.smoothed:
        first = (
            "The publisher has already pulled these estimates towards the average, so they are "
            f"not shrunk again, whichever method is asked for (here, {settings.method})."
        )
    return Prose(
        paragraphs=[
            f"{first} From this we draw {settings.draws:,} plausible league tables (seed "
            f"{settings.seed}). The expected rank is the average place in them, and the rank shown "
            "is the order of the expected ranks.",
            f"The {terms.level} rank interval spans the middle of those places. {promise(ranking)}",
        ]
    )


def data(evidence: Evidence) -> Prose:
    """Who is in the table, who is not, and what is withheld."""
    terms, table = terms_of(evidence), evidence.table
    kept = f" Only rows with {evidence.settings.where} were read." * bool(evidence.settings.where)
    opening = f"The table ranks {terms.noun.count(len(evidence))} from {table.file_name}.{kept}"
    paragraphs = [f"{opening} {exclusions(table.excluded)}", small_counts(evidence)]
    return Prose(paragraphs=list(filter(None, [*paragraphs, dependence(evidence)])))


def dependence(evidence: Evidence) -> str:
    """How cases that are not independent were allowed for, if they were."""
    effects, correlation = evidence.design_effect, evidence.cluster_correlation
    if correlation is not None:
        low, high = (number(end, 2) for end in (np.min(effects), np.max(effects)))
        return (
            f"Rows with the same “{evidence.table.columns['cluster']}” are not independent: their "
            f"outcomes correlate at {number(correlation, 2)}. Each variance is multiplied by its "
            f"design effect, {low if low == high else f'from {low} to {high}'}."
        )
    if given := evidence.settings.design_effect:
        return f"Every variance is multiplied by the design effect that was given, {given:g}."
    return ""


def for_the_analyst(model: Model) -> list[str]:
    """Whom the small-count rule keeps from being flagged. No file may hold this."""
    terms = terms_of(model.evidence)
    found = hidden_outliers(model, target_of(model.evidence))
    if found.empty:
        return []
    line = "average" if model.evidence.settings.target is None else "target"
    return [
        "For you alone, and in no file. Their true counts would flag these withheld "
        f"{terms.noun.many}:",
        *(
            f"{terms.opening([unit])}: {flag} than the {line}, at the "
            f"{'99.8%' if strict == flag else terms.level} level."
            for unit, flag, strict in zip(
                found.index, found["flag"], found["flag_998"], strict=True
            )
        ),
    ]


def columns_taken(table: UnitTable) -> Prose:
    """Columns that the user did not name. The analyst must see this; the reader may."""
    taken = listed((f"“{table.columns[role]}” as {role}" for role in table.inferred), 9)
    return Prose(
        paragraphs=[f"Columns were chosen by their names: {taken}."] * bool(taken), announce=True
    )


def exclusions(excluded: pd.DataFrame) -> str:
    if excluded.empty:
        return "Every row that was read was used."
    if "people" in excluded:
        return "Some rows were left out; excluded.csv counts them by reason."
    reasons = excluded["reason"].value_counts()
    why = "; ".join(f"{str(text).rstrip('.')} ({n:,})" for text, n in reasons.head(4).items())
    rows = len(excluded)
    return (
        f"{rows:,} {agree(rows, 'row was', 'rows were')} left out, and excluded.csv lists "
        f"{agree(rows, 'it', 'each')}. {'Commonest reasons' if len(reasons) > 4 else 'Why'}: {why}."
    )


def small_counts(evidence: Evidence) -> str:
    noun, units, below = terms_of(evidence).noun, evidence.table.units, evidence.suppress_below
    withheld = int((units["withheld"] | units["size_withheld"]).sum())
    by_file = int((evidence.per_unit.censored & ~units["withheld"]).sum())
    text = "No small-count rule was applied."
    if below > 1:
        text = (
            f"Small-count rule: counts from 1 to {below - 1} (events, non-events or cases) are "
            "withheld, with any figure that would give them away. This affects "
            f"{noun.count(withheld)}."
        )
    if withheld and evidence.table.shape != "estimate":
        text += (
            " Their ranks use only the range in which the count lies, so the count cannot be "
            "worked back from anything here."
        )
        if "adjusted_rate" in evidence.table.columns:
            text += (
                " An adjusted rate would give the count away too, so the average case mix is "
                "assumed for them."
            )
        if tiny := int(units["size_withheld"].sum()):
            text += (
                f" With under {below} cases, {noun.count(tiny)} {agree(tiny, 'is', 'are')} "
                f"ranked on no data of {agree(tiny, 'its', 'their')} own."
            )
    if by_file:
        text += (
            f" The file itself hides the counts of {noun.count(by_file)}, which are ranked on the "
            "range that it gives."
        )
    return text


def rankability(model: Model) -> Prose:
    terms, share = terms_of(model.evidence), model.rankability
    many, display = terms.noun.many, terms.display
    side = "reaches" if share >= REASONABLE else "falls short of"
    paragraphs = [
        f"Rankability is the share of the variation between {many} that is real rather than "
        f"chance, for {many} with a typical amount of data. Here it is {share_in_words(share)}, "
        f"which {side} the {REASONABLE:.0%} that Lingsma and colleagues call reasonable for a "
        "ranking."
    ]
    if model.standouts.size:
        paragraphs[0] += (
            f" Without {terms.some(model.standouts)} it is "
            f"{share_in_words(model.others.rankability)}."
        )
    elif share >= 0.01 and not (model.differ or model.evidence.settings.smoothed):
        paragraphs[0] += " It is itself uncertain: these data cannot rule out a true value of zero."
    if share >= 0.01:
        low, high = (number(end, 2) for end in model.effect_range)
        ratio = {"binomial": "odds ratios", "poisson": "rate ratios"}.get(
            model.evidence.per_unit.family
        )
        paragraphs.append(
            f"If true figures follow a bell curve, 95% of {many} lie from "
            f"{display.span(*model.true_range)}"
            + (
                f": {ratio} of {low} to {high} against the typical {terms.noun.one}."
                if ratio
                else "."
            )
        )
    return Prose(paragraphs=paragraphs)
