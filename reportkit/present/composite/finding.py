"""The first page: sentences that stay true whatever the data."""

import numpy as np

from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.analysis.model import MOSTLY_REAL, REASONABLE, Support
from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.present.composite.map_drawing import QUARTERS
from reportkit.present.composite.terms import (
    CERTAIN,
    OUTSIDE_ITS_INTERVAL,
    Terms,
    on_its_side,
    places_text,
    terms_of,
)
from reportkit.present.words import (
    agree,
    capital,
    chance_in_words,
    listed,
    ordinal,
    percent,
    places_in_words,
)

MOST_IN_FOCUS = 4
EQUALITY_LEVEL = 0.05


def title(ranking: CompositeRanking) -> Title:
    settings, terms = ranking.settings, terms_of(ranking)
    return Title(
        title=settings.title or f"{capital(terms.noun.many)} ranked on {index_in_words(ranking)}",
        subtitle=f"Ranks and their certainty for {terms.noun.count(len(ranking))}",
        source=settings.source or "",
        notice="Simulated data" if settings.simulated else "",
    )


def finding(ranking: CompositeRanking) -> Prose:
    """The headline, then what a reader who quotes only this page must know."""
    terms = terms_of(ranking)
    paragraphs = [
        _headline(ranking, terms),
        _what_is_ranked(ranking, terms),
        _quarters(ranking, terms),
        _ends(ranking, terms),
        *_in_focus(ranking, terms),
        " ".join(filter(None, (gap(ranking, terms) for gap in (_unranked, _exempt, _withheld)))),
        _size_trend(ranking, terms),
        f"The ranks do not show why {terms.noun.many} differ, or how well each is run. Beyond any "
        "adjustment within the measures, they make no allowance for different populations.",
    ]
    return Prose(paragraphs=[p for p in paragraphs if p], style="finding")


def key_figures(ranking: CompositeRanking) -> KeyFigures:
    terms, units = terms_of(ranking), len(ranking)
    clear = int((ranking.widths == 0).sum())
    figures = [(f"{clear} of {units}", f"places {'is' if clear == 1 else 'are'} clear")]
    if terms.quarters:
        sure = f"of {terms.noun.many} can be placed in one quarter with high certainty"
        width = f"places, on average, from one end of a {terms.level} rank interval to the other"
        figures = [
            (percent(ranking.certain.mean()), sure),
            (places_text(ranking.widths.mean()).split()[0], width),
        ]
    if lacking := int(ranking.imputed.any(axis=0).sum()):
        words = (
            f"of {units:,} {agree(lacking, 'lacks', 'lack')} a measure, which the model fills in"
        )
        figures.append((f"{lacking:,}", words))
    elif hidden := int(ranking.hidden.any(axis=0).sum()):
        words = f"of {units:,} {agree(hidden, 'has', 'have')} a count known only as a range"
        figures.append((f"{hidden:,}", words))
    else:
        count = len(ranking.indicators)
        whom = "wherever they apply" if not ranking.applies.all() else f"for every {terms.noun.one}"
        known = f"{agree(count, 'measure', 'measures')}, with data {whom}"
        figures.append((str(count), known))
    return KeyFigures(figures=figures)


def _none_is_placed(ranking: CompositeRanking) -> bool:
    """Whether every unit could be in the middle of the table, and none is sure of its quarter."""
    overall, middle = ranking.ranks.overall, (len(ranking) + 1) / 2
    sure = terms_of(ranking).quarters and ranking.certain.any()
    return bool((overall.low <= middle).all() and (overall.high >= middle).all() and not sure)


def supports_no_ranking(ranking: CompositeRanking) -> bool:
    """Whether no unit can be placed, and no measure shows that they differ at all."""
    return _none_is_placed(ranking) and ranking.equality_p_value >= EQUALITY_LEVEL


def support(ranking: CompositeRanking) -> Support:
    if supports_no_ranking(ranking):
        return "none"
    if _none_is_placed(ranking):
        return "weak"
    share = ranking.results["rankability"]
    return "weak" if share < MOSTLY_REAL else "partial" if share < REASONABLE else "reasonable"


def index_in_words(ranking: CompositeRanking) -> str:
    count = len(ranking.indicators)
    return ranking.indicators[0].label if count == 1 else f"an index of {count} measures"


def _headline(ranking: CompositeRanking, terms: Terms) -> str:
    units, these = len(ranking), terms.noun.count(len(ranking))
    if supports_no_ranking(ranking):
        return f"These data support no ranking of the {these}."
    if not terms.quarters:
        clear = int((ranking.widths == 0).sum())
        if clear == units:
            return f"The order of the {these} is clear."
        if not clear:
            return f"None of the {these} has a clear place."
        return f"Of the {these}, {clear} {agree(clear, 'has', 'have')} a clear place."
    sure = int(ranking.certain.sum())
    who = {0: "None of", units: "All"}.get(sure, f"{sure:,} of")
    rest = f" For the other {units - sure:,}, even the quarter is in doubt." * (0 < sure < units)
    placed = "can be placed with high certainty in one quarter of the ranking"
    return f"{who} the {these} {placed}.{rest}"


def _what_is_ranked(ranking: CompositeRanking, terms: Terms) -> str:
    heaviest = sorted(ranking.indicators, key=lambda indicator: -indicator.share)
    weights = (f"{i.label} ({percent(i.share)})" for i in heaviest[1:])
    parts = listed(
        [f"{heaviest[0].label} ({percent(heaviest[0].share)} of the weight)", *weights], 6
    )
    made_of = f": {parts}" if len(heaviest) > 1 else ""
    ranked = f"{capital(terms.noun.many)} are ranked on {index_in_words(ranking)}"
    return f"{ranked}{made_of}. Rank 1 is best."


def _quarters(ranking: CompositeRanking, terms: Terms) -> str:
    if supports_no_ranking(ranking):
        return (
            f"Every {terms.noun.one} could truly be in the middle of the table. That does not show "
            "that they are all alike, only that these data cannot tell them apart."
        )
    if _none_is_placed(ranking):
        return (
            f"On at least one measure the {terms.noun.many} differ by more than chance would make "
            f"them. Yet on the whole index every {terms.noun.one} could truly be in the middle of "
            "the table."
        )
    if not terms.quarters:
        return (
            f"A place is clear if its {terms.level} rank interval holds no other. With so few "
            f"{terms.noun.many}, the table is not divided into quarters."
        )
    width = (
        f"A {terms.level} rank interval is on average {places_text(ranking.widths.mean())} wide."
    )
    quartile = ranking.ranks.overall.quartile
    best, worst = (int((ranking.certain & (quartile == q)).sum()) for q in (1, 4))
    return (
        f"High certainty means {CERTAIN}. By that test {terms.noun.count(best)} "
        f"{agree(best, 'is', 'are')} in the top quarter and {f'{worst:,}' if worst else 'none'} "
        f"in the bottom. {width}"
    )


def _ends(ranking: CompositeRanking, terms: Terms) -> str:
    ranks = ranking.ranks.overall
    if _none_is_placed(ranking) or ranks.rank.max() == 1:
        return ""

    def sentence(units: np.ndarray, place: str) -> str:
        run = places_in_words(ranks.low[units].min(), ranks.high[units].max())
        doubt = f"but could truly be anywhere {run}" if "from" in run else "and that place is clear"
        if not ranks.low[units].min() <= ranks.rank[units[0]] <= ranks.high[units].max():
            doubt = f"though that very place is unlikely: the true one could be anywhere {run}"
        if not ranking.model.fit.has_data[:, units].any():
            doubt = f"on no data of {agree(len(units), 'its', 'their')} own, {doubt}"
        who = listed((terms.names[unit] for unit in units), 3)
        return f"{who} {agree(len(units), 'is', 'are jointly')} placed {place}, {doubt}."

    first, last = (np.flatnonzero(ranks.rank == end) for end in (1, ranks.rank.max()))
    return f"{sentence(first, 'first')} {sentence(last, 'last')}"


def _unranked(ranking: CompositeRanking, terms: Terms) -> str:
    if not (count := len(ranking.model.table.unranked)):
        return ""
    return (
        f"{count:,} more {agree(count, terms.noun.one, terms.noun.many)} "
        f"{agree(count, 'is', 'are')} not ranked, for want of data of "
        f"{agree(count, 'its', 'their')} own; excluded.csv gives the "
        f"{agree(count, 'reason', 'reasons')}."
    )


def _exempt(ranking: CompositeRanking, terms: Terms) -> str:
    if not (count := int((~ranking.applies).any(axis=0).sum())):
        return ""
    return (
        f"Not every measure applies to {terms.noun.count(count)}, so "
        f"{agree(count, 'it is', 'each is')} scored on those that do."
    )


def _withheld(ranking: CompositeRanking, terms: Terms) -> str:
    if not (count := int(ranking.hidden.any(axis=0).sum())):
        return ""
    return (
        f"{capital(terms.noun.count(count))} {agree(count, 'has', 'have')} a count that is "
        "withheld for being small. That can hide a very good or a very bad figure."
    )


def _size_trend(ranking: CompositeRanking, terms: Terms) -> str:
    if not ranking.model.fit.layout.sized:
        return ""
    return (
        f"Small and large {terms.noun.many} differ in these data, so a figure that rests on little "
        f"data is pulled towards those of {terms.noun.many} of like size. That assumes a steady "
        "trend with size. It does not excuse a poor figure: ranks are not adjusted for size."
    )


def _in_focus(ranking: CompositeRanking, terms: Terms) -> list[str]:
    focus = ranking.focus
    sentences = [about_group(ranking, group) for group in focus.groups[:MOST_IN_FOCUS]]
    sentences += [about_unit(ranking, unit) for unit in focus.units[:MOST_IN_FOCUS]]
    if max(len(focus.groups), len(focus.units)) > MOST_IN_FOCUS:
        sentences.append(f"The league table marks every {terms.noun.one} in focus.")
    return sentences


def about_unit(ranking: CompositeRanking, unit: int) -> str:
    terms, row = terms_of(ranking), ranking.table.iloc[unit]
    text = (
        f"{terms.names[unit]} is placed {ordinal(row['rank'])}, and its {terms.level} rank "
        f"interval is {places_in_words(row['rank_low'], row['rank_high'])}."
    )
    if not row["rank_low"] <= row["rank"] <= row["rank_high"]:
        text += f" {OUTSIDE_ITS_INTERVAL}"
    if ranking.hidden[:, unit].any():
        text += " It has a count that is withheld."
    if terms.quarters:
        text += (
            f" Its chance of truly being in the {QUARTERS[row['quartile'] - 1]} is "
            f"{chance_in_words(on_its_side(row['p_quartile']))}."
        )
    if not row["own_data"]:
        return f"{text} That rests on no data of its own."
    if lacking := row["measures_imputed"]:
        text += f" The model filled in {lacking} of its {ranking.applies[:, unit].sum()} measures."
    return text


def about_group(ranking: CompositeRanking, group: str) -> str:
    terms, members = terms_of(ranking), (ranking.units["group"] == group).to_numpy()
    if members.sum() == 1:
        return f"{group} has one {terms.noun.one}. {about_unit(ranking, int(members.argmax()))}"
    ranks = ranking.ranks.overall
    text = (
        f"The {terms.noun.count(members.sum())} in {group} are placed "
        f"{places_in_words(ranks.rank[members].min(), ranks.rank[members].max())}."
    )
    if not terms.quarters:
        return text
    best, worst = (int((members & ranking.certain & (ranks.quartile == q)).sum()) for q in (1, 4))
    return (
        f"{text} With high certainty, {f'{best:,}' if best else 'none'} {agree(best, 'is', 'are')} "
        f"in the top quarter of all {terms.noun.many} and {f'{worst:,}' if worst else 'none'} in "
        "the bottom."
    )


def cautions(ranking: CompositeRanking) -> Prose:
    """What could mislead a reader of these data. Often there is nothing."""
    terms, paragraphs = terms_of(ranking), list(ranking.model.table.cautions)
    if ranking.settings.method == "published" and len(ranking.model.fit.parts) > 1:
        paragraphs.append(
            "These ranks use the method of Athens and others (2013), which treats the measures and "
            "age groups as unrelated. Where they are related it overstates certainty. The default "
            "method allows for that."
        )
    if smoothed := [i.label for i in ranking.indicators if i.measure.smoothed]:
        share = sum(i.share for i in ranking.indicators if i.measure.smoothed)
        paragraphs.append(
            f"{len(smoothed)} of the measures, with {percent(share)} of the weight, "
            f"{agree(len(smoothed), 'is', 'are')} already the output of the publisher's own model. "
            "Intervals from such a model can leave out its own errors, so the ranks may be less "
            "certain than they look here."
        )
    if bare := int((~ranking.table["own_data"]).sum()):
        paragraphs.append(
            f"{capital(terms.noun.count(bare))} {agree(bare, 'has', 'have')} no usable figure for "
            f"any measure. {agree(bare, 'Its rank comes', 'Their ranks come')} from other "
            f"{terms.noun.many} alone, and the league table marks {agree(bare, 'it', 'them')}."
        )
    # The joint model only starts from these fits.
    if ranking.settings.method == "published" and not all(
        part.converged for part in ranking.model.fit.parts
    ):
        paragraphs.append("A measure's model did not converge, so treat these ranks as rough.")
    return Prose(paragraphs=paragraphs, style="caution")
