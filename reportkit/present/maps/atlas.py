"""A map with its words, from rows of `ranks.csv`. A batch's reports use it with no model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Prose
from reportkit.data.composite.shapes import Outlines, us_county_outlines
from reportkit.parameters import Parameters
from reportkit.present.figure import finish, styled
from reportkit.present.maps.drawing import MOST_HATCHED, QUARTERS, draw_map
from reportkit.present.maps.geometry import Shapes, lay_flat
from reportkit.text.words import Noun, agree, listed, percent, places

MOST_MISSING_NAMED = 40
MOST_POINTS_CARRIED = 200_000


class Words(NamedTuple):
    headline: str
    subtitle: str
    description: str


@dataclass(frozen=True, repr=False)
class Atlas:
    """What all the maps of one ranking share."""

    outlines: Outlines
    settings: Parameters
    units: int  # in the whole ranking
    certainty: str  # what high certainty is, in words; empty where quarters are not spoken of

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
        drawn, blocks = rows[rows["unit"].isin(shapes)], []
        if len(drawn):
            words = self._words(rows, group)
            source = filter(None, [(self.settings.source or "").rstrip("."), self.outlines.credit])
            figure: Block = finish(
                draw_map(drawn, shapes, bool(self.certainty), focus),
                self.settings.model_copy(update={"source": ". ".join(source)}),
                name=name,
                headline=words.headline,
                subtitle=f"{lead} {words.subtitle}".strip(),
                description=words.description,
                data=drawn.filter(regex="^(unit|name|rank(_low|_high)?|(p_)?quartile)$"),
                dense=True,
            )
            blocks.append(figure)
        if len(lacking := rows.drop(drawn.index)):
            pairs = zip(lacking["name"], lacking["unit"], strict=True)
            names = listed(
                (n if n == code else f"{n} ({code})" for n, code in pairs), MOST_MISSING_NAMED
            )
            note = f"Ranked, but with no outline on the map: {names}."
            blocks.append(Prose(paragraphs=[note], style="note"))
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

    def _words(self, rows: pd.DataFrame, group: str) -> Words:
        noun = Noun.of(self.settings.noun)
        these = noun.count(len(rows)) + f" in {group}" * bool(group)
        if not self.certainty:
            runs = zip(rows["name"], rows["rank_low"], rows["rank_high"], strict=True)
            each = listed((f"{name}, {places(low, high)}" for name, low, high in runs), 8)
            return Words(
                f"The {these}",
                f"Each is marked with its rank interval among the {self.units}.",
                f"A map of {these}. Rank intervals: {each}.",
            )
        quartile = rows["quartile"].to_numpy(int) - 1
        counts, sure = (np.bincount(q, minlength=4) for q in (quartile, quartile[rows["certain"]]))
        if len(rows) == 1:
            headline = f"{group} has one {noun.one}, placed in the {QUARTERS[quartile[0]]}"
        elif group:
            some = f"{sure.sum():,}" if sure.any() else "None"
            headline = f"{some} of the {these} can be placed in one quarter with high certainty"
        elif sure[0] and sure[3]:
            headline = (
                f"{noun.count(sure[0])} {agree(sure[0], 'is', 'are')} clearly in the top quarter "
                f"and {sure[3]:,} in the bottom"
            )
        else:
            doubtful = percent(1 - rows["certain"].mean())
            headline = f"The quarter is uncertain for {doubtful} of the {noun.many}"
        split = "; ".join(f"{QUARTERS[q]}, {counts[q]:,} ({sure[q]:,} certain)" for q in range(4))
        key = f"A plain shape has {self.certainty} of truly being there, and a hatched one less."
        if len(rows) > MOST_HATCHED:
            key = f"The small maps show those with {self.certainty} of truly being there."
        return Words(
            headline,
            f"Quarter of the ranking of all {noun.count(self.units)}; lighter is better. {key}",
            f"A map of {these}, shaded by quarter of the ranking: {split}.{_where(rows)}",
        )

    def carried(self) -> dict[str, Any] | None:
        """As plain values, for `saved_map`. Very detailed outlines are not passed on."""
        shapes = {} if self.outlines.us_counties else self.outlines.units
        if sum(len(ring) for rings in shapes.values() for ring in rings) > MOST_POINTS_CARRIED:
            return None
        outlines = {code: [ring.tolist() for ring in rings] for code, rings in shapes.items()}
        return {"units": self.units, "certainty": self.certainty, "outlines": outlines}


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
    atlas = Atlas(outlines, settings, carried["units"], carried["certainty"])
    return atlas.map(rows, "map", rows["group"].iloc[0], focus)


def _where(rows: pd.DataFrame) -> str:
    if "group" not in rows or rows["group"].nunique() < 2:
        return ""
    text = ""
    for quartile in (1, 4):
        counts = rows["group"][rows["certain"] & (rows["quartile"] == quartile)].value_counts()
        if len(counts):
            text += (
                f" Those clearly in the {QUARTERS[quartile - 1]} are most numerous in "
                f"{listed(map(str, counts.index[:3]))}."
            )
    return text
