"""What a scorecard says of each unit: its sentence, its profile, its note and its card."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Cards, Prose, Spines, Table
from reportkit.present.cards import cards_of
from reportkit.present.figures.spine import spine_chart
from reportkit.present.policy import line_of
from reportkit.present.profiles import Profiles
from reportkit.present.scorecard.wording import LOOKS, common_line, grid_terms
from reportkit.present.tables.columns import records
from reportkit.present.tables.league_table import row_order
from reportkit.present.tables.unit_notes import notes_table
from reportkit.present.terms import terms_of
from reportkit.ranks.scorecard import Scorecard, Scored

MOST_SPINES = 240  # in the profiles that a report draws: 40 units by 6 indicators, or 12 by 20


def sentences(card: Scorecard, positions: Iterable[int]) -> list[str]:
    """What may fairly be said of each of these units."""
    terms, line, grid = grid_terms(card), common_line(card), card.grid.fillna("").to_numpy()
    names, ids, said = [scored.name for scored in card], card.units["unit"].tolist(), []
    repeated = card.repeated.groupby("unit")["measure"].agg(list).to_dict()
    for position in positions:
        having: dict[str, list[str]] = {}
        for name, status in zip(names, grid[position], strict=True):
            having.setdefault(status, []).append(name)
        facts = {"having": having, "repeated": repeated.get(ids[position], []), "line": line}
        said.append(terms.say("scorecard.unit", position=position, **facts))
    return said


@lru_cache(maxsize=1)
def profiles_of(card: Scorecard) -> Profiles:
    indicators, rows = zip(*map(_profile_of, card), strict=True)
    numbered = (part.assign(indicator=at) for at, part in enumerate(rows))
    return Profiles(list(indicators), pd.concat(numbered, ignore_index=True))


def _profile_of(scored: Scored) -> tuple[dict, pd.DataFrame]:
    evidence, outliers = scored.evidence, scored.outliers
    periods = (*evidence.past, evidence)
    lines = {judged.evidence.period: judged.reference for judged in outliers.periods}
    indicator = {
        "name": scored.name,
        "better": scored.settings.better,
        "display": asdict(terms_of(evidence).display),
        "line": line_of(outliers.flags),
        "periods": [each.period for each in periods],
        "references": [lines.get(each.period) for each in periods],
    }
    rows = outliers.table[["unit", "status", "periods_running"]].assign(
        value=evidence.compared, low=scored.table["own_low"], high=scored.table["own_high"]
    )
    values = [each.compared.set_axis(each.units["unit"]).reindex(rows["unit"]) for each in periods]
    trends = np.transpose(values)
    return indicator, rows.assign(trend=np.ma.masked_invalid(trends).tolist())


def profiles(card: Scorecard) -> list[Block]:
    """Of the units in focus; or, with none, of all if they are few."""
    terms, units, most = grid_terms(card), card.units, MOST_SPINES // len(card.indicators)
    wanted = card.highlighted if len(card.highlighted) or len(units) > most else units.index
    drawn = units.loc[wanted]
    drawn = drawn.iloc[row_order(drawn, "name")[:most]]
    facts = {"drawn": len(drawn), "wanted": len(wanted), "units": len(units)}
    facts |= _key_facts(card)
    blocks: list[Block] = [Prose(paragraphs=terms.paragraphs("scorecard.profiles", **facts))]
    for at, unit in zip(drawn.index, drawn["unit"], strict=True):
        blocks += spine_chart(
            profiles_of(card), terms, unit, terms.opening([at]), f"profile-{at + 1}"
        )
    return blocks


def _key_facts(card: Scorecard) -> dict[str, Any]:
    return {"line": common_line(card), "trends": any(each.evidence.past for each in card)}


def notes(card: Scorecard) -> list[Table]:
    if "note" not in card.table:
        return []
    rows = card.table[["unit", "name"]].assign(note=_notes(card))
    return notes_table(grid_terms(card), rows, card.units["unit"].iloc[card.highlighted])


def _notes(card: Scorecard) -> pd.Series:
    """Each row's note. One that a unit has on only some indicators says which."""
    rows = card.table[["unit", "measure"]].assign(note=card.table["note"].fillna(""))
    is_general = rows.groupby("unit")["note"].transform("nunique") == 1
    return rows["note"].where(
        is_general | (rows["note"] == ""), rows["measure"] + ": " + rows["note"]
    )


def cards(card: Scorecard, said: pd.Series) -> Cards:
    terms, units = grid_terms(card), card.units
    if "note" in card.table:
        noted = (
            _notes(card).groupby(card.table["unit"]).agg(lambda n: " ".join(n[n != ""].unique()))
        )
        units = units.assign(note=units["unit"].map(noted))
    caveats = [terms.say("scorecard.no-overall-rank")]
    plain = cards_of(terms, units, said, [], [], card.excluded, caveats)
    return plain.model_copy(update={"profile": _spines(card)})


def _spines(card: Scorecard) -> Spines:
    profiles = profiles_of(card)
    rows, at = profiles.rows, profiles.rows["indicator"].to_numpy()
    spans = 50 + 50 * profiles.on_spine(at, rows[["low", "value", "high"]].T).T
    caption, *key = grid_terms(card).paragraphs("card.profile", **_key_facts(card))
    return Spines(
        caption=caption,
        notes=key,
        indicators=[scored.name for scored in card],
        bands=_whole(50 + 50 * profiles.bands),
        shades={status: shade for status, (_, shade) in LOOKS.items()},
        units=rows["unit"].tolist(),
        indicator=at.tolist(),
        statuses=rows["status"].tolist(),
        details=[
            words
            for place, scored in enumerate(card)
            for words in _details(scored, profiles, place)
        ],
        places=[[] if None in span else span for span in _whole(spans)],
        trends=[
            trend for place in range(len(card.indicators)) for trend in _trends(profiles, place)
        ],
    )


def _whole(values: np.ndarray) -> list[Any]:
    """Rounded, with None for what is missing."""
    return np.ma.array(np.nan_to_num(values).round().astype(int), mask=np.isnan(values)).tolist()


def _trends(profiles: Profiles, place: int) -> list[Any]:
    heights = profiles.trends(place, profiles.rows[profiles.rows["indicator"] == place])
    has_past = np.isfinite(heights[:, 0, :-1]).any(axis=1)
    return [
        both if drawn else [] for both, drawn in zip(_whole(100 * heights), has_past, strict=True)
    ]


def _details(scored: Scored, profiles: Profiles, place: int) -> list[str]:
    """A line for each of the indicator's rows."""
    rows = profiles.rows[profiles.rows["indicator"] == place].reset_index(drop=True)
    rows = rows.drop(columns="trend").join(scored.table[["rank", "rank_low", "rank_high", "tier"]])
    return terms_of(scored.evidence).paragraphs(
        "card.details",
        rows=records(rows),
        indicator=profiles.indicators[place],
        units=len(scored.ranking),
        tiers=scored.ranking.tiers.count,
        support=scored.ranking.model.support,
    )
