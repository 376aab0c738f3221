"""The first page: sentences that stay true whatever the data."""

import numpy as np

from reportkit.analysis.evidence import Evidence
from reportkit.analysis.flags import Flags
from reportkit.analysis.model import NEGLIGIBLE, Model
from reportkit.analysis.ranking import Ranking
from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.present.measure import about
from reportkit.present.measure.terms import Terms, terms_of
from reportkit.present.words import (
    agree,
    capital,
    level_text,
    ordinal,
    percent,
    places_in_words,
    share_in_words,
)

MOST_IN_FOCUS = 4


def title(evidence: Evidence, subtitle: str) -> Title:
    settings, terms = evidence.settings, terms_of(evidence)
    return Title(
        title=settings.title or f"{capital(terms.display.label)} by {terms.noun.one}",
        subtitle=f"{subtitle} for {terms.noun.count(len(evidence))}",
        notice="Simulated data" if settings.simulated else "",
    )


def finding(ranking: Ranking, flags: Flags | None = None) -> Prose:
    """The headline, then what a reader who quotes only this page must know."""
    terms = terms_of(ranking.evidence)
    paragraphs = [
        _headline(ranking, terms),
        _how_much_is_real(ranking.model, terms),
        _standouts(ranking.model, terms),
        _ends(ranking, terms),
        against_reference(flags) if flags else "",
        _not_judged(ranking.evidence, flags, terms),
        _in_focus(ranking, terms),
        about.trends(ranking),
        case_mix(ranking.evidence),
    ]
    return Prose(paragraphs=[p for p in paragraphs if p], style="finding")


def key_figures(ranking: Ranking) -> KeyFigures:
    model, terms, ranks = ranking.model, terms_of(ranking.evidence), ranking.ranks
    span = int(np.median(ranks.high - ranks.low + 1))
    real = "rankability: the share of a typical difference that is real"
    return KeyFigures(
        figures=[
            (terms.display.text(model.average), f"average {terms.display.label}"),
            (share_in_words(model.rankability), real),
            (
                f"{span:,} of {len(ranks.low):,}",
                f"places {agree(span, 'lies', 'lie')} in a typical {terms.noun.one}'s "
                f"{terms.level} rank interval",
            ),
        ]
    )


def _headline(ranking: Ranking, terms: Terms) -> str:
    model, many = ranking.model, terms.noun.many
    apart = model.standouts
    if apart.size and model.support != "reasonable":
        rest = f"the other {len(model.evidence) - apart.size:,} {many}"
        verdict = {
            "none": f"These data support no ranking of {rest}.",
            "weak": f"The order of {rest} is mostly chance.",
            "partial": f"The order of {rest} is uncertain.",
        }[model.support]
        return f"{terms.opening(apart)} {agree(apart.size, 'stands', 'stand')} out. {verdict}"
    these = f"{len(model.evidence):,} {many}"
    if model.support == "none":
        return f"These data support no ranking of the {these}."
    if model.support == "weak":
        return f"The order of these {these} is mostly chance."
    if model.support == "partial":
        return f"These {these} do differ, but chance plays a large part in their order."
    settled = np.mean(ranking.ranks.low == ranking.ranks.high)
    if settled > 0.5:
        return (
            f"These {these} truly differ, and {'all' if settled == 1 else 'most'} of their "
            "places are clear."
        )
    return f"These {these} truly differ, but their exact places are uncertain."


def _how_much_is_real(model: Model, terms: Terms) -> str:
    many, label = terms.noun.many, terms.display.label
    apart = model.standouts.size and model.support != "reasonable"
    among = f"the other {many}" if apart else many
    if model.support == "none" and (model.differ or model.evidence.settings.smoothed):
        opening = (
            f"The published figures for {label} differ little between {among}"
            if model.evidence.settings.smoothed
            else f"There are real differences in {label} between {among}, but they are small"
        )
        return (
            f"{opening} beside the uncertainty in a typical {terms.noun.one}'s figure: under "
            f"{percent(NEGLIGIBLE)} of its variation is real."
        )
    if model.support == "none":
        return (
            f"The differences in {label} between {among} are no larger than chance could make. "
            "That does not show that they are all alike, only that these data cannot tell them "
            "apart."
        )
    share = model.others.rankability if apart else model.rankability
    part = share_in_words(share)
    text = (
        f"{capital(part) if part[0].isalpha() else f'About {part}'} of the variation in "
        f"{label} between {among} is real, and the rest is chance."
    )
    if apart:
        text += (
            f" With {terms.some(model.standouts)} included, it is "
            f"{share_in_words(model.rankability)}."
        )
    return text


def _standouts(model: Model, terms: Terms) -> str:
    if not model.standouts.size:
        return ""
    figures, display = model.evidence.compared, terms.display
    good = (model.evidence.own.mean > model.centre) == model.evidence.higher_is_better
    parts = [
        f"{terms.opening([unit])} is far {'better' if good[unit] else 'worse'} than the rest"
        + (f", at {display.text(figures[unit])}." if np.isfinite(figures[unit]) else ".")
        for unit in model.standouts
    ]
    return (
        f"{' '.join(parts)} The average is {display.text(model.average)}. Neither chance nor "
        f"the usual spread between {terms.noun.many} explains such a gap; these data do not say "
        "what does."
    )


def _ends(ranking: Ranking, terms: Terms) -> str:
    ranks, support = ranking.ranks, ranking.model.support
    first, last = (np.flatnonzero(ranks.rank == end) for end in (1, ranks.rank.max()))
    if len(first) == len(ranks.rank):
        return f"All {len(first):,} {terms.noun.many} share one rank."

    def could_be(units: np.ndarray) -> str:
        return places_in_words(ranks.low[units].min(), ranks.high[units].max())

    if support in ("none", "weak"):
        if ranks.high[first].max() == 1:
            return ""
        return (
            f"The table names no winner: the {terms.noun.one} placed first could truly be "
            f"as low as {ordinal(ranks.high[first].max())}."
        )

    def sentence(units: np.ndarray, place: str) -> str:
        figure, said = ranking.evidence.compared[units[0]], units[0] in ranking.model.standouts
        shown = f", at {terms.display.text(figure)}" if np.isfinite(figure) and not said else ""
        tied, clear = len(units) > 1, ranks.low[units].min() == ranks.high[units].max()
        doubt = f", but could truly be placed {could_be(units)}"
        return (
            f"{terms.opening(units, 3)} {'are jointly' if tied else 'is'} placed {place}{shown}"
            f"{', and that place is clear' if clear else doubt}."
        )

    return f"{sentence(first, 'first')} {sentence(last, 'last')}"


def against_reference(flags: Flags) -> str:
    """Who differs from the average or the target, once luck in a long table is allowed for."""
    evidence, terms = flags.model.evidence, terms_of(flags.model.evidence)
    line = "target" if flags.is_target else "average"
    line = f"the {line} of {terms.display.text(flags.reference)}"
    found, plain = flags.flagged("flag_fdr"), len(flags.flagged())
    judged = " that could be judged" if flags.count("withheld") else ""
    sentences = [] if found.size else [f"No {terms.noun.one}{judged} differs clearly from {line}."]
    for verdict in ("better", "worse"):
        if (units := found[flags.table["flag_fdr"].to_numpy()[found] == verdict]).size:
            count, than = capital(terms.noun.count(units.size)), "it" if sentences else line
            sentences.append(
                f"{count} {agree(units.size, 'is', 'are')} {verdict} than {than}: "
                f"{terms.some(units.tolist())}."
            )
    if found.size > 1:
        share = level_text(round(1 - evidence.settings.level, 9))
        sentences.append(f"No more than {share} of these are expected to be there by luck.")
    if plain:
        sentences.append(
            f"Testing each {terms.noun.one} alone at the {terms.level} level flags {plain:,}"
            + _by_luck(evidence)
        )
    return " ".join(sentences)


def _by_luck(evidence: Evidence) -> str:
    if evidence.settings.smoothed:
        return "."
    luck = len(evidence) * (1 - evidence.settings.level)
    if luck < 1:
        return ", where luck alone would flag one now and then."
    return f", where luck alone would flag up to about {luck:,.0f}."


def _not_judged(evidence: Evidence, flags: Flags | None, terms: Terms) -> str:
    hidden = int(evidence.hidden.sum())
    if not hidden:
        return ""
    opening = (
        f"{capital(terms.noun.count(hidden))} {agree(hidden, 'has a', 'have a')} small count that "
        f"is {terms.hidden}, and {agree(hidden, 'is', 'are')} ranked only on its possible range."
    )
    unjudged = flags.count("withheld") if flags else hidden
    if not unjudged:
        return opening
    who = (
        agree(hidden, "It", f"All {hidden:,}") if unjudged == hidden else f"Of these, {unjudged:,}"
    )
    return (
        f"{opening} {who} could not be judged, which does not mean that "
        f"{agree(unjudged, 'it is', 'they are')} ordinary."
    )


def _in_focus(ranking: Ranking, terms: Terms) -> str:
    focus, ranks = ranking.evidence.focus, ranking.ranks
    if len(focus) > MOST_IN_FOCUS:
        top_half = np.mean(ranks.rank[focus] <= len(ranks.rank) / 2)
        return (
            f"The {terms.noun.count(len(focus))} in focus are placed "
            f"{places_in_words(ranks.rank[focus].min(), ranks.rank[focus].max())}, "
            f"{percent(top_half)} of them in the better half. Each has its own interval below."
        )
    return " ".join(
        f"{terms.opening([unit])} is placed {ordinal(ranks.rank[unit])}, and its {terms.level} "
        f"rank interval is {places_in_words(ranks.low[unit], ranks.high[unit])}."
        for unit in focus.tolist()
    )


def case_mix(evidence: Evidence) -> str:
    """Whether the comparison allows for differences in the cases that units take."""
    terms, table = terms_of(evidence), evidence.table
    direction = f"{capital(evidence.settings.better or '')} figures count as better."
    if evidence.adjustment:
        return (
            f"{direction} They are adjusted for case mix ({table.columns['adjust']}), but "
            "whatever those columns miss can still look like performance."
        )
    if evidence.adjusted or table.shape == "ratio":
        return (
            f"{direction} They are adjusted with the expected figures that came with the data, "
            "and whatever those miss can still look like performance."
        )
    ours = "This report makes no adjustment for case mix"
    if table.shape == "estimate" or table.file_scale:
        ours += " beyond any in the published figures"
    return (
        f"{direction} {ours}, so a real difference between {terms.noun.many} need not be one of "
        "quality."
    )
