"""A scorecard's title, finding, key figures and cautions."""

from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.present import about
from reportkit.present.scorecard.about import case_mix
from reportkit.present.scorecard.units import sentences
from reportkit.present.scorecard.wording import common_line, grid_terms, once_each
from reportkit.present.summary import MOST_IN_FOCUS, titled
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.ranks.scorecard import Scorecard


def title(card: Scorecard) -> Title:
    terms = grid_terms(card)
    facts = {
        "units": len(card.units),
        "indicators": len(card.indicators),
        "line": common_line(card),
    }
    return titled(terms, *terms.paragraphs("scorecard.title", subject=card.settings.label, **facts))


def finding(card: Scorecard) -> Prose:
    terms, grid, outliers = grid_terms(card), card.grid.reset_index(drop=True), card.outliers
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
        case_mix(card),
        *sentences(card, card.focus.units[:MOST_IN_FOCUS]),
    ]
    return Prose(paragraphs=list(filter(None, paragraphs)), style="finding")


def borrowed(card: Scorecard) -> list[str]:
    """With no period named, so that it is said once for indicators whose latest periods differ."""
    terms, loans = grid_terms(card), (scored.ranking.posterior.borrowing for scored in card)
    said = ([terms.say("borrowing", **b.facts, latest="", index=False)] if b else [] for b in loans)
    return once_each(card, said)


def key_figures(card: Scorecard) -> KeyFigures:
    words = grid_terms(card).paragraphs(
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


def cautions(card: Scorecard, by_name: bool = True) -> Prose:
    said = (about.cautions(scored.ranking, by_name).paragraphs for scored in card)
    return Prose(paragraphs=once_each(card, said), style="caution")
