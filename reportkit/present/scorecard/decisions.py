"""What can be decided on each indicator's ranking, a row each."""

import numpy as np

from reportkit.blocks import Block, Prose
from reportkit.models.fitted import REASONABLE
from reportkit.present.sections import about_ranks
from reportkit.present.tables.columns import captioned_table, row_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.text.terms import Terms
from reportkit.text.words import number


@about_ranks
def decisions(card: Scorecard) -> list[Block]:
    """Tiers, wrong picks at both ends, and the periods that a fair ranking would take."""
    terms, rankings = terms_of(card), [scored.ranking for scored in card]
    rows = (
        (
            f"{place}. {scored.name}",
            number(scored.ranking.tiers.count),
            *_cells(scored.ranking, terms),
        )
        for place, scored in enumerate(card, 1)
    )
    labels = [
        "Indicator",
        "Tiers",
        "Wrong among the best",
        "Others who could be",
        "Wrong among the worst",
        "Others who could be",
        "Periods needed",
    ]
    facts = {
        "most_wrong": round(1 - card.settings.level, 9),
        "reasonable": REASONABLE,
        "borrowed": any(ranking.posterior.borrowing for ranking in rankings),
        "unknown": any(ranking.periods_needed.estimate is None for ranking in rankings),
    }
    return [
        Prose(paragraphs=terms.paragraphs("scorecard.decisions", **facts)),
        captioned_table(
            terms.paragraphs("table.decisions", **facts), row_columns(labels, rows, range(1, 7))
        ),
    ]


def _cells(ranking: Ranking, terms: Terms) -> list[str]:
    level = ranking.settings.level
    ends = [(end, np.sum(end.could_belong(level) & ~end.picked)) for end in ranking.ends]
    return terms.paragraphs("scorecard.decided", ends=ends, needed=ranking.periods_needed)
