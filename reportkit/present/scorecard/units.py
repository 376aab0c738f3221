"""A scorecard's profiles of the units in focus, and its notes on units."""

from reportkit.blocks import Block, Prose, Table
from reportkit.present.build_release import release_of
from reportkit.present.cards import unit_tables
from reportkit.present.tables.league_table import row_order
from reportkit.present.tables.unit_notes import notes_table
from reportkit.present.terms import terms_of
from reportkit.ranks.scorecard import Scorecard

MOST_ROWS = 240  # in the profiles that a report shows: 40 units by 6 indicators, or 12 by 20


def profiles(card: Scorecard) -> list[Block]:
    """Return the table of a unit's card for each unit in focus; or for all, if they are few."""
    terms, units, most = terms_of(card), card.units, MOST_ROWS // len(card.indicators)
    wanted = card.highlighted if len(card.highlighted) or len(units) > most else units.index
    drawn = units.loc[wanted]
    drawn = drawn.iloc[row_order(drawn, "name")[:most]]
    facts = {"drawn": len(drawn), "wanted": len(wanted), "units": len(units)}
    blocks: list[Block] = [Prose(paragraphs=terms.paragraphs("scorecard.profiles", **facts))]
    for unit in drawn["unit"]:
        own = release_of(card, None).unit(unit)
        blocks += [t.model_copy(update={"caption": own.subject}) for t in unit_tables(own)]
    return blocks


def notes(card: Scorecard) -> list[Table]:
    """Return each note once, with the units that it is about."""
    rows = card.units.assign(note=card.units["unit"].map(card.notes).fillna(""))
    return notes_table(terms_of(card), rows, card.units["unit"].iloc[card.highlighted])
