"""The words that a whole scorecard uses."""

from collections.abc import Iterable

from reportkit.present.policy import line_of
from reportkit.present.terms import Terms, terms_of_grid
from reportkit.ranks.scorecard import Scorecard
from reportkit.text import say

# Each status's mark, and its shade: a paler one than a map's, so that figures can be read on it.
LOOKS = {
    "alarm": ("!!", "#EFA9BF"),
    "alert": ("!", "#FBDCC4"),
    "as expected": ("·", ""),
    "better": ("+", "#DCEFF7"),
    "much better": ("++", "#9CCFE6"),
    "too few cases": ("?", "#EBEBEB"),
    "incomplete": ("~", "#EBEBEB"),
    "withheld": ("×", "#EBEBEB"),
    "no figure": ("–", ""),
}
NO_FIGURE = "no figure"


def grid_terms(card: Scorecard) -> Terms:
    return terms_of_grid(card.settings, card.units, [scored.ranking.data for scored in card])


def common_line(card: Scorecard) -> str:
    """What units are compared with, such as `England`. The indicators' lines may differ."""
    lines = {line_of(scored.outliers.flags) for scored in card}
    return lines.pop() if len(lines) == 1 else say("scorecard.mixed-lines")


def once_each(card: Scorecard, said: Iterable[Iterable[str]]) -> list[str]:
    """What is said of each indicator, with the names of those that it is true of, if not of all."""
    whose: dict[str, dict[str, None]] = {}
    for scored, paragraphs in zip(card, said, strict=True):
        for paragraph in filter(None, paragraphs):
            whose.setdefault(paragraph, {})[scored.name] = None
    return [
        say(
            "scorecard.true-of",
            words=words,
            names=list(names),
            left=[scored.name for scored in card if scored.name not in names],
        )
        for words, names in whose.items()
    ]
