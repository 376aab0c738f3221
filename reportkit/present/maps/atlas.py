"""A map with its words, from rows of `ranks.csv`. A batch's reports use it with no model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Figure, Prose
from reportkit.data.shapes import Outlines, us_county_outlines
from reportkit.parameters import Parameters
from reportkit.present.figure import captioned, styled
from reportkit.present.maps.drawing import MOST_HATCHED, draw_map
from reportkit.present.maps.geometry import Shapes, lay_flat
from reportkit.present.terms import FEWEST_FOR_QUARTER_CLAIMS, SCORE, Terms

MOST_POINTS_CARRIED = 200_000


@dataclass(frozen=True, repr=False)
class Atlas:
    """What all the maps of one ranking share."""

    outlines: Outlines
    settings: Parameters
    units: int  # in the whole ranking

    @styled
    def map(
        self,
        rows: pd.DataFrame,
        name: str,
        group: str = "",
        focus: Collection[str] = (),
        lead: str = "",
    ) -> list[Block]:
        """The map of all the units or of one `group`, then any that have no outline."""
        shapes = self._shapes(rows["unit"], whole=not group)
        source = filter(None, [(self.settings.source or "").rstrip("."), self.outlines.credit])
        terms = Terms(self.settings.model_copy(update={"source": ". ".join(source)}), SCORE)
        drawn, quarters = rows[rows["unit"].isin(shapes)], self.units >= FEWEST_FOR_QUARTER_CLAIMS
        blocks: list[Block] = []
        if len(drawn):
            figure = captioned(
                terms,
                "map",
                draw_map(drawn, shapes, quarters, focus),
                drawn.filter(regex="^(unit|name|rank(_low|_high)?|(p_)?quartile)$"),
                dense=True,
                lead=lead,
                within=group,
                units=self.units,
                mapped=len(rows),
                rows=[] if quarters else rows.to_dict("records"),
                parts=[_of_quarter(rows, quartile) for quartile in (1, 2, 3, 4) if quarters],
                hatched=len(drawn) <= MOST_HATCHED,
            )
            blocks.append(Figure.model_validate(dict(figure, name=name)))
        if len(lacking := rows.drop(drawn.index)):
            pairs = zip(lacking["name"], lacking["unit"], strict=True)
            names = [called if called == code else f"{called} ({code})" for called, code in pairs]
            note = terms.paragraphs("map.no-outline", names=names)
            blocks.append(Prose(paragraphs=note, style="note"))
        return blocks

    def _shapes(self, ids: pd.Series, whole: bool) -> Shapes:
        """These units' shapes, and the unranked ones that belong beside them."""
        outlines, states = self.outlines, set(ids.str[:2])
        shapes = {
            code: rings
            for code, rings in outlines.unranked.items()
            if (code[:2] in states if outlines.us_counties else whole)
        }
        shapes |= {code: outlines.units[code] for code in ids if code in outlines.units}
        return lay_flat(shapes, outlines.us_counties)

    def carried(self) -> dict[str, Any] | None:
        """As plain values, for `saved_map`. Very detailed outlines are not passed on."""
        shapes = {} if self.outlines.us_counties else self.outlines.units
        if sum(len(ring) for rings in shapes.values() for ring in rings) > MOST_POINTS_CARRIED:
            return None
        outlines = {code: [ring.tolist() for ring in rings] for code, rings in shapes.items()}
        return {"units": self.units, "outlines": outlines}


def saved_map(
    carried: Mapping[str, Any] | None,
    rows: pd.DataFrame,
    settings: Parameters,
    focus: Collection[str] = (),
) -> list[Block]:
    """The map of one group's `rows`, from what `Atlas.carried` saved."""
    if not carried or "group" not in rows:
        return []
    shapes = {code: list(map(np.array, rings)) for code, rings in carried["outlines"].items()}
    outlines = Outlines(shapes, {}) if shapes else us_county_outlines(rows["unit"])
    atlas = Atlas(outlines, settings, carried["units"])
    return atlas.map(rows, "map", rows["group"].iloc[0], focus)


def _of_quarter(rows: pd.DataFrame, quartile: int) -> dict[str, Any]:
    """How many are placed in it, how many surely, and the groups that have most of those."""
    placed = rows[rows["quartile"] == quartile]
    sure = placed[placed["certain"]]
    several = "group" in rows and rows["group"].nunique() > 1
    groups = sure["group"].value_counts().index[:3].astype(str).tolist() if several else []
    return {"quartile": quartile, "placed": len(placed), "sure": len(sure), "groups": groups}
