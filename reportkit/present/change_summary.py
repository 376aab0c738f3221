"""The facts for the part of a finding that is about change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reportkit.paragraph import joined
from reportkit.present import trend_summary
from reportkit.present.change_terms import (
    change_terms,
    focus_positions,
    most_improved_first,
    surely,
    usual_range,
)
from reportkit.present.terms import known
from reportkit.text.terms import Terms

if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.ranks.change.naive import Luck
    from reportkit.ranks.change.result import RankChange

LENIENT = 0.9  # below this level, the headline must not say “clearly” unqualified
MOSTLY = 0.5**0.5  # chance then makes half the variance of the moves
MOST_NAMED, MOST_IN_FOCUS = 3, 4


def finding(result: RankChange) -> list[str]:
    terms, luck = change_terms(result.panel), result.luck
    headline = terms.say(
        "change.headline",
        **_tally(result.changes, surely(result)),
        beyond_luck=result.beyond_luck.sum(),
        lenient=result.settings.level < LENIENT,
        movement=luck and movement(result, luck),
    )
    if result.series:  # it leads, and the two periods compared get one paragraph
        latest = joined([headline, _who(result, terms)])
        rest = latest, _later(result, terms), _in_focus(result, terms)
        return [*trend_summary.finding(result.series), *rest]
    raw = _raw_table(result, luck, terms) if luck else [terms.say("change.no-raw-table")]
    parts = _overall, _who
    return [
        headline,
        *(part(result, terms) for part in parts),
        *raw,
        _later(result, terms),
        _in_focus(result, terms),
    ]


def key_figures(result: RankChange) -> list[str]:
    luck, terms, trend = result.luck, change_terms(result.panel), []
    if result.series:
        trend = terms.paragraphs("key-figures.trend", **trend_summary.tally(result.trends))
    return trend + terms.paragraphs(
        "key-figures.change",
        dated=bool(result.series),
        **_tally(result.changes, surely(result)),
        changed=result.changed.sum(),
        moved=luck and float(luck.seen.mean_move),
        by_chance=luck and luck.simulated.mean_move.mean(),
        typical=result.summary.trend[1],
    )


def movement(result: RankChange, luck: Luck) -> str:
    """How much of the movement in rank is real, as the passage `change.movement` takes it."""
    seen, simulated = luck.seen.mean_move, luck.simulated.mean_move
    beyond_chance = seen > usual_range(simulated)[1]
    if seen == 0:
        return "still"
    if not beyond_chance and not result.reshuffled:
        return "chance"
    if simulated.mean() >= MOSTLY * seen:
        return "mostly chance"
    return "real" if beyond_chance and result.reshuffled else "unsure"


def of_unit(terms: Terms, row: pd.Series, name: str = "") -> str:
    """From a row of `changes.csv` alone, for the main report and a batch's."""
    return terms.say("change.unit", row=row.to_dict(), name=name)


def of_group(terms: Terms, rows: pd.DataFrame, how: str = "clearly", in_focus: bool = False) -> str:
    return terms.say("change.group", members=len(rows), in_focus=in_focus, **_tally(rows, how))


def _tally(changes: pd.DataFrame, how: str) -> dict[str, Any]:
    counts = changes["verdict"].value_counts()
    return {
        "earlier": changes["earlier"].iloc[0],
        "later": changes["later"].iloc[0],
        "surely": how,
        "better": counts.get("improved", 0),
        "worse": counts.get("worsened", 0),
        "unjudged": counts.get("withheld", 0),
        "judged": len(changes) - counts.get("withheld", 0),
    }


def _overall(result: RankChange, terms: Terms) -> str:
    (earlier, later), summary = result.panel.compared, result.summary

    def way(interval: np.ndarray) -> int:
        side = int(interval[0] > 0) - int(interval[2] < 0)
        return side if result.naive.higher_is_better else -side

    return terms.say(
        "change.overall",
        earlier=earlier,
        later=later,
        adjusted=result.evidence.adjusted,
        before=result.standings.models[earlier].average,
        after=result.standings.models[later].average,
        typical=summary.trend,
        typical_way=way(summary.trend),
        mean=summary.average,
        mean_way=result.model and way(summary.average),
    )


def _who(result: RankChange, terms: Terms) -> str:
    order, changes, named = most_improved_first(result), result.changes, {}
    for verdict, units in (("improved", order), ("worsened", order[::-1])):
        found = units[((changes["verdict"] == verdict).to_numpy() & result.beyond_luck)[units]]
        named[verdict] = found.tolist() if len(found) <= MOST_NAMED else []
    ahead, behind = result.count("ahead"), result.count("behind")
    as_outright = result.changed == changes["against_trend"].isin(["ahead", "behind"])
    return terms.say(
        "change.who",
        **named,
        surely=surely(result),
        against_trend=result.model and not as_outright.all(),
        ahead=ahead,
        behind=behind,
        unnamed=result.model and result.reshuffled and not ahead + behind,
        any_changed=result.changed.any(),
    )


def _raw_table(result: RankChange, luck: Luck, terms: Terms) -> list[str]:
    return terms.paragraphs(
        "change.raw-table",
        shown=result.naive.shown.sum(),
        unshown=(~result.naive.shown).sum(),
        moved=float(luck.seen.mean_move),
        by_chance=luck.simulated.mean_move.mean(),
        usual_move=usual_range(luck.simulated.mean_move),
        correlation=known(result.correlation),
        found=result.naive.significant,
        by_luck=luck.significant.mean(),
        usual_found=usual_range(luck.significant),
    )


def _later(result: RankChange, terms: Terms) -> str:
    """Whether the later table is worth reading as a ranking at all."""
    model = result.standings.later.model
    apart = list(map(terms.noun.called, model.data.units["name"].iloc[model.standouts]))
    later = result.panel.compared[1]
    return terms.say("change.later-table", later=later, support=model.support, apart=apart)


def _in_focus(result: RankChange, terms: Terms) -> str:
    panel, changes, positions = result.panel, result.changes, focus_positions(result).tolist()
    if len(positions) > MOST_IN_FOCUS:
        sentences = [of_group(terms, changes.iloc[positions], surely(result), in_focus=True)]
    else:
        trends = trend_summary.sentences(result.series) if result.series and positions else {}
        sentences = []
        for unit in positions:
            row = changes.iloc[unit]
            sentences += [of_unit(terms, row, terms.name(unit)), trends.get(row["unit"], "")]
    absent = panel.names[sorted(set(panel.focus) - set(changes["unit"]))]
    sentences.append(terms.say("change.absent", names=list(map(terms.noun.called, absent))))
    return joined(sentences)
