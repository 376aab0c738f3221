"""One unit's statuses, with numbers enough for a reviewer to work each out again."""

from typing import Any

import numpy as np

from reportkit.blocks import Table
from reportkit.likelihoods.standardised import StandardisedRates
from reportkit.present.audit.arithmetic import operand
from reportkit.present.policy import facts_of
from reportkit.present.tables.columns import captioned_table, row_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.policy import GRADED, Judged
from reportkit.ranks.scorecard import Scorecard
from reportkit.stats.own import count_range, offset_of


def worked_statuses(card: Scorecard) -> list[Table]:
    """Of the first unit in focus; or else of the first that is judged on the most indicators."""
    judged = card.grid.isin(GRADED).sum(axis=1).to_numpy()
    position = next((at for at in card.focus.units if judged[at]), int(judged.argmax()))
    unit, rows, kinds = card.units["unit"].iloc[position], [], set()
    for scored in card:
        latest, evidence = scored.outliers.latest, scored.evidence
        for row in np.flatnonzero(
            (evidence.units["unit"] == unit) & evidence.compared.notna()
        ).tolist():
            facts = _test_of(latest, row)
            kinds.add(facts["kind"])
            cells = terms_of(evidence).paragraphs(
                "scorecard.worked",
                **facts,
                operand=operand,
                value=evidence.compared.iloc[row],
                reference=latest.reference,
                printed=facts_of(scored.outliers)["test"] == "interval"
                and evidence.units.iloc[row][["ci_low", "ci_high"]].tolist(),
                cuts=[(1 - level) / 2 for level in (scored.settings.alert, scored.settings.alarm)],
            )
            rows.append((scored.name, *cells, latest.status[row]))
    if not rows:
        return []
    passage = terms_of(card).paragraphs(
        "table.worked-statuses",
        position=position,
        kinds=kinds,
        overdispersion=any(scored.outliers.latest.spread for scored in card),
    )
    labels = ["Indicator", "Figure and line", "Test", "p", "Flagged at", "Status"]
    return [captioned_table(passage, row_columns(labels, rows, (3, 4)))]


def _test_of(judged: Judged, row: int) -> dict[str, Any]:
    test, evidence = judged.funnel, judged.evidence
    data, above, below = test.observations, test.p_above[row], test.p_below[row]
    facts = {"p": min(above, below), "above": above < below}
    facts |= dict.fromkeys(("rate", "variance", "size", "scale"))
    if isinstance(evidence, StandardisedRates):
        rate, variance, events = (values[row] for values in evidence.dobson)
        own = {"rate": rate, "variance": variance, "y": events, "at": test.centre}
        return facts | own | {"kind": "standardised"}
    at = data.family.inverse_link(data.family.link(test.centre) + offset_of(data)[row])
    y = count_range(data)[int(above >= below)][row]  # a rounded count, at its least telling
    own = {"y": y, "size": data.size[row], "at": float(at), "scale": evidence.scale.name}
    return facts | own | {"kind": data.family}
