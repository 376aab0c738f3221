"""The first page: sentences that stay true whatever the data."""

import numpy as np

from reportkit.analysis.change import RankChange
from reportkit.analysis.change_naive import Luck
from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.present.change.sentences import (
    change_units,
    group_change,
    not_judged,
    signed,
    signed_span,
    unit_change,
)
from reportkit.present.change.terms import (
    about,
    change_terms,
    focus_positions,
    from_to,
    most_improved_first,
    some_or_none,
    surely,
    usual_range,
)
from reportkit.present.measure.about import trends
from reportkit.present.measure.finding import MOST_IN_FOCUS, case_mix
from reportkit.present.measure.terms import Terms
from reportkit.present.words import agree, capital, listed, number

LENIENT = 0.9  # below this level, the headline must not say “clearly” unqualified
MOSTLY = 0.5**0.5  # chance then makes half the variance of the moves


def title(result: RankChange) -> Title:
    settings, terms, periods = result.settings, change_terms(result.panel), result.panel.periods
    subtitle = f"Change {from_to(result.panel)} for {terms.noun.count(len(result.changes))}"
    if len(periods) > 2:
        subtitle += f", and ranks from {periods[0]} to {periods[-1]}"
    return Title(
        title=settings.title or f"Change in {terms.display.label} by {terms.noun.one}",
        subtitle=subtitle,
        notice="Simulated data" if settings.simulated else "",
    )


def finding(result: RankChange) -> Prose:
    terms = change_terms(result.panel)
    parts = [_headline, _overall, _who, _movement, _significant, _ranking, _in_focus]
    paragraphs = [part(result, terms) for part in parts]
    paragraphs += [_compared_with(result, terms), case_mix(result.panel.evidence)]
    return Prose(paragraphs=[text for text in paragraphs if text], style="finding")


def key_figures(result: RankChange) -> KeyFigures:
    terms, luck = change_terms(result.panel), result.luck
    changed, judged = result.changed.sum(), len(result.changes) - result.unjudged
    figures = [(f"{changed:,} of {judged:,}", f"{terms.noun.many} {surely(result)} changed")]
    if not judged:
        figures = [(f"{result.unjudged:,}", f"{terms.noun.many} could not be judged")]
    if luck:
        figures += [
            (about(float(luck.seen.mean_move)), f"places moved by the average {terms.noun.one}"),
            (about(luck.simulated.mean_move.mean()), "places moved by chance alone"),
        ]
    else:
        figures.append((signed(terms.display, result.summary.trend[1]), "typical true change"))
    return KeyFigures(figures=figures)


def _headline(result: RankChange, terms: Terms) -> str:
    better, worse, how = result.count("improved"), result.count("worsened"), surely(result)
    these = terms.noun.count(len(result.changes) - result.unjudged)
    if better + worse:
        who = (
            f"{some_or_none(better)} of {these} {how} improved and "
            f"{some_or_none(worse)} {how} worsened"
        )
    else:
        who = f"none of {these} {how} improved or worsened"
    if result.settings.level < LENIENT:
        who += f" (at the {terms.level} level)"
    sentences = [f"{capital(from_to(result.panel))}, {who}."]
    if (kept := int(result.beyond_luck.sum())) < better + worse:
        sentences.append(
            f"Allowing for luck among so many tests leaves {some_or_none(kept)} of those changes."
        )
    if result.unjudged == len(result.changes):
        sentences = [not_judged(result.changes, terms.noun)]
    elif result.unjudged:
        sentences.append(f"Another {not_judged(result.changes, terms.noun)}")
    if result.luck:
        sentences.append(f"{movement_verdict(result, result.luck)}.")
    return " ".join(sentences)


def movement_verdict(result: RankChange, luck: Luck) -> str:
    seen, simulated = luck.seen.mean_move, luck.simulated.mean_move
    beyond_chance = seen > usual_range(simulated)[1]
    if seen == 0:
        return "The order did not change"
    if not beyond_chance and not result.reshuffled:
        return "Chance alone could explain the movement in rank"
    if simulated.mean() >= MOSTLY * seen:
        return "Most of the movement in rank is chance"
    if beyond_chance and result.reshuffled:
        return "Much of the movement in rank is real"
    return "Some of the movement in rank may be real"


def _overall(result: RankChange, terms: Terms) -> str:
    display, (earlier, later) = terms.display, result.panel.compared
    before, after = (display.text(result.standings.models[p].average) for p in (earlier, later))
    average = "average adjusted" if result.panel.evidence.adjusted else "average"

    def put_at(interval: np.ndarray) -> str:
        low, middle, high = interval
        span = signed_span(display, low, high)
        return f"{signed(display, middle)}{change_units(display)} ({terms.level} interval {span})"

    def way(interval: np.ndarray) -> str:
        if interval[0] <= 0 <= interval[2]:
            return ""
        return "improvement" if (interval[0] > 0) == result.naive.higher_is_better else "worsening"

    trend, mean = result.summary.trend, result.summary.average
    text = (
        f"The {average} {display.label} was {before} in {earlier} and {after} in {later}. The "
        f"typical {terms.noun.one}'s true change is put at {put_at(trend)}"
    )
    if way(trend):
        return f"{text}, which is an overall {way(trend)}."
    if result.model and way(mean):
        return (
            f"{text}. The average change, {put_at(mean)}, is an overall {way(mean)}, but it may "
            f"be confined to some {terms.noun.many}."
        )
    return f"{text}, which shows no clear overall trend."


def _who(result: RankChange, terms: Terms) -> str:
    order, changes, sentences = most_improved_first(result), result.changes, []
    for verdict, units in (("improved", order), ("worsened", order[::-1])):
        wanted = (changes["verdict"] == verdict).to_numpy() & result.beyond_luck
        if 0 < len(found := units[wanted[units]]) <= 3:
            sentences.append(f"{terms.opening(found)} {surely(result)} {verdict}.")
    ahead, behind = result.count("ahead"), result.count("behind")
    as_outright = result.changed == changes["against_trend"].isin(["ahead", "behind"])
    if not as_outright.all() and result.model:
        sentences.append(
            f"Measured against the typical change, {terms.noun.count(ahead)} clearly did better "
            f"and {some_or_none(behind)} clearly did worse."
        )
    if result.model and result.reshuffled and not ahead + behind:
        sentences.append(
            f"There are signs that some {terms.noun.many} changed more than others, but the data "
            "cannot say which."
        )
    elif not result.changed.any():
        sentences.append(
            f"Any one {terms.noun.one} may still have changed, by less than its data can show."
        )
    return " ".join(sentences)


def _movement(result: RankChange, terms: Terms) -> str:
    if not (luck := result.luck):
        return "So many counts are hidden that no table of the raw figures can be made to compare."
    low, high = usual_range(luck.simulated.mean_move)
    text = (
        f"Ranked on the raw figures, the average {terms.noun.one} moved "
        f"{about(float(luck.seen.mean_move))} places in a table of {result.naive.shown.sum():,}. "
        "Had no true rank changed, it would still have moved about "
        f"{about(luck.simulated.mean_move.mean())} ({about(low)} to {about(high)})."
    )
    if hidden := int((~result.naive.shown).sum()):
        text = (
            f"Hidden counts leave {terms.noun.count(hidden)} without a raw figure in one period "
            f"or both. {text}"
        )
    if not np.isnan(result.correlation):
        text += f" The rank correlation between the two periods is {number(result.correlation, 2)}."
    return text


def _significant(result: RankChange, terms: Terms) -> str:
    if not (luck := result.luck):
        return ""
    found, tested = result.naive.significant, int(result.naive.shown.sum())
    low, high = usual_range(luck.significant)
    which = "changes" if tested == len(result.changes) else "changes that can be shown"
    return (
        f"Tested one at a time, {some_or_none(found)} of the {tested:,} {which} "
        f"{agree(found, 'is', 'are')} “significant” at the {terms.level} level. If nothing had "
        f"changed, luck would give about {about(luck.significant.mean())}"
        + (f" ({low:,} to {high:,})." if high else ".")
    )


def _ranking(result: RankChange, terms: Terms) -> str:
    """Whether the later table is worth reading as a ranking at all."""
    later = result.panel.compared[1]
    model, many = result.standings.models[later], terms.noun.many
    apart = model.evidence.table.units["name"].iloc[model.standouts]
    if len(apart) and model.support != "reasonable":
        who = listed(map(terms.noun.called, apart))
        many = f"{many} other than {who}, which {agree(len(apart), 'stands', 'stand')} out"
    return {
        "none": f"The data for {later} on their own support no ranking of the {many}.",
        "weak": f"In {later} on its own, chance makes most of the order of the {many}.",
    }.get(model.support, "")


def _compared_with(result: RankChange, terms: Terms) -> str:
    """Where units were shrunk towards others like them, and not towards them all."""
    if text := trends(result.standings.later):
        return text
    leaning = [p for p, model in result.standings.models.items() if "size" in model.trends.used]
    if not (result.model and leaning):
        return ""
    many = terms.noun.many
    return (
        f"Figures go with size in {listed(leaning)}, so there small {many} were compared with "
        f"small {many}. This assumes that one with little data is like others of its size."
    )


def _in_focus(result: RankChange, terms: Terms) -> str:
    panel, positions = result.panel, focus_positions(result)
    changes, display = result.changes.iloc[positions], terms.display
    if len(positions) > MOST_IN_FOCUS:
        sentences = [group_change(changes, terms.noun, surely(result), "in focus and ")]
    else:
        sentences = [
            unit_change(
                result.changes.iloc[p],
                display,
                terms.level,
                f"the {display.label} of {terms.name(p)}",
            )
            for p in map(int, positions)
        ]
    if absent := [panel.names[unit] for unit in panel.focus if unit not in set(changes["unit"])]:
        sentences.append(
            f"No change is given for {listed(map(terms.noun.called, absent))}, which "
            f"{agree(len(absent), 'was', 'were')} not ranked in both periods."
        )
    return " ".join(sentences)
