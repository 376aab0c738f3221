"""A scorecard's data files, its results, and what it hands on to the sheets of a batch."""

import pandas as pd

from reportkit.blocks import Block, Summaries
from reportkit.present import about, printed
from reportkit.present.datasets import dataset, meanings_of, publishable
from reportkit.present.files import CARRIED
from reportkit.present.policy import line_of
from reportkit.present.scorecard.about import for_sheets_to_say
from reportkit.present.scorecard.first_page import borrowed, cautions, title
from reportkit.present.scorecard.units import cards, profiles_of, sentences
from reportkit.present.scorecard.wording import common_line, grid_terms, once_each
from reportkit.present.sheet.carried import for_sheets
from reportkit.present.tables.league_table import row_order
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import rank_columns
from reportkit.ranks.scorecard import Scorecard, Scored


def downloads(card: Scorecard) -> list[Block]:
    terms, units = grid_terms(card), card.units
    ranks = pd.concat(map(_ranks, card), ignore_index=True)
    outliers = card.outliers.iloc[row_order(card.outliers.drop(columns="period"), "name")]
    said = pd.Series(sentences(card, range(len(units))), units["unit"].to_numpy(), "str")
    by_name = units[["unit", "name"]].iloc[row_order(units, "name")]
    warnings = [
        *cautions(card, by_name=False).paragraphs,
        *once_each(card, ([about.small_counts(each.ranking)] for each in card)),
    ]
    notes = [terms.say("scorecard.no-overall-rank"), *warnings, *borrowed(card), *map(_scale, card)]
    meanings = {
        column: meaning
        for name in ("outliers", "ranks", "scorecard")
        for column, meaning in meanings_of(terms, name).items()
    }
    shared = {
        "settings": terms.settings.model_dump(mode="json", include=CARRIED),
        "title": title(card).title,
        "group_label": terms.group_label,
        "line": common_line(card),
        "cautions": warnings,
    }
    if sheets := for_sheets({each.name: (each.ranking, each.outliers) for each in card}):
        shared |= sheets | {
            "profiles": profiles_of(card).saved(),
            "reading": for_sheets_to_say(card),
        }
    return [
        dataset(terms, "ranks", ranks, notes, meanings),
        dataset(terms, "outliers", outliers, meanings=meanings),
        dataset(terms, "sentences", by_name.assign(sentence=by_name["unit"].map(said))),
        dataset(terms, "excluded", card.excluded),
        cards(card, said),
        printed.results(publishable(card.results, card.settings), terms),
        Summaries(values=shared),
    ]


def _ranks(scored: Scored) -> pd.DataFrame:
    table = scored.table
    if scored.alone:
        table = table.assign(**rank_columns("rank_alone", scored.alone.ranks))
    return table.iloc[row_order(table, scored.settings.order)]


def _scale(scored: Scored) -> str:
    return terms_of(scored.ranking).say(
        "scorecard.scale",
        name=scored.name,
        better=scored.settings.better,
        line=line_of(scored.outliers.flags),
        reference=scored.outliers.flags.reference,
    )
