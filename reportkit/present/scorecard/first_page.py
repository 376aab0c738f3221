"""A scorecard's finding and key figures."""

from reportkit.blocks import KeyFigures, Prose
from reportkit.present import about
from reportkit.present.about import common_line, once_each
from reportkit.present.summary import MOST_IN_FOCUS, in_focus
from reportkit.present.terms import terms_of
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.ranks.scorecard import Scorecard


def finding(card: Scorecard) -> Prose:
    terms, grid, outliers = terms_of(card), card.grid.reset_index(drop=True), card.outliers
    support: dict[str, list[str]] = {}
    for scored in card:
        support.setdefault(scored.ranking.model.support, []).append(scored.name)
    smoothed = all(scored.settings.smoothed for scored in card)
    paragraphs = [
        terms.say(
            "scorecard.headline",
            line=common_line(card),
            judged=card.count(*GRADED),
            worse=card.count(*WORSE),
            better=card.count(*BETTER),
            luck=card.luck.worse,
            smoothed=smoothed,
        ),
        terms.say(
            "scorecard.flags",
            worse=card.count(*WORSE),
            alarms=card.count("alarm"),
            alarmed=grid.index[(grid == "alarm").any(axis=1)].tolist(),
            running=len(card.repeated),
            luck=card.luck.alarms,
            smoothed=smoothed,
            unjudged=len(outliers) - card.count(*GRADED),
        ),
        terms.say("scorecard.support", support=support, ranked=card.settings.show_ranks),
        *borrowed(card),
        terms.say("scorecard.unranked", unranked=card.unranked),
        terms.say("scorecard.no-overall-rank"),
        about.case_mix(card),
        *in_focus(card, None, card.focus.units[:MOST_IN_FOCUS]),
    ]
    return Prose(paragraphs=list(filter(None, paragraphs)), style="finding")


def borrowed(card: Scorecard) -> list[str]:
    """With no period named, so that it is said once for indicators whose latest periods differ."""
    terms, loans = terms_of(card), (scored.ranking.posterior.borrowing for scored in card)
    said = ([terms.say("borrowing", **b.facts, latest="", index=False)] if b else [] for b in loans)
    return once_each(card, said)


def key_figures(card: Scorecard) -> KeyFigures:
    words = terms_of(card).paragraphs(
        "key-figures.scorecard",
        units=len(card.units),
        indicators=len(card.indicators),
        alarms=card.count("alarm"),
        alerts=card.count("alert"),
        better=card.count(*BETTER),
        luck=card.luck,
        line=common_line(card),
    )
    return KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))
