"""A map with its words, whatever it shows. A batch's reports draw theirs with no model."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Areas, Block, Figure, Prose
from reportkit.data.shapes import Outlines, us_county_outlines
from reportkit.present.figure import captioned, styled
from reportkit.present.maps.drawing import MOST_HATCHED, MOST_NUMBERED, draw_map
from reportkit.present.maps.geometry import (
    Shapes,
    frame_of,
    outside,
    ready_to_draw,
    svg_lines,
    svg_path,
)
from reportkit.present.maps.shading import Shading, by_quarter, by_tier
from reportkit.present.terms import Terms

MOST_POINTS_AS_VECTORS = 8000


@styled
def shaded_map(
    terms: Terms,
    outlines: Outlines,
    shading: Shading,
    name: str,
    *,
    focus: Collection[str] = (),
    lead: str = "",
    group: str = "",
    among: Collection[str] = (),
) -> list[Block]:
    """The map, then any units that have no outline. `lead` opens the subtitle.

    The map of one `group` shares the page's outlines with that of the units it is `among`.
    """
    rows = shading.rows
    shapes = ready_to_draw(outlines, frozenset(rows["unit"]))
    drawn = rows[rows["unit"].isin(shapes)]
    blocks: list[Block] = []
    if len(drawn):
        source = filter(None, [(terms.settings.source or "").rstrip("."), outlines.credit])
        settings = terms.settings.model_copy(update={"source": ". ".join(source)})
        points = sum(len(ring) for rings in shapes.values() for ring in rings)
        counts = np.bincount(rows["category"], minlength=len(shading.categories))
        figure = captioned(
            replace(terms, settings=settings),
            shading.passage,
            draw_map(replace(shading, rows=drawn), shapes, focus),
            drawn[shading.columns],
            dense=points > MOST_POINTS_AS_VECTORS or len(drawn) > MOST_NUMBERED,
            lead=lead,
            within=group,
            mapped=len(rows),
            counts=counts.tolist(),
            hatched=len(drawn) <= MOST_HATCHED,
            **shading.facts,
        )
        whole = ready_to_draw(outlines, frozenset(among)) if group and len(among) else shapes
        on_page = {code: whole[code] for code in shapes if code in whole}
        areas = _areas(terms, shading, on_page, outlines, focus)
        blocks.append(Figure.model_validate(dict(figure, name=name, areas=areas)))
    if len(lacking := rows.drop(drawn.index)):
        pairs = zip(lacking["name"], lacking["unit"], strict=True)
        names = [called if called == code else f"{called} ({code})" for called, code in pairs]
        blocks.append(
            Prose(paragraphs=terms.paragraphs("map.no-outline", names=names), style="note")
        )
    return blocks


def _areas(
    terms: Terms, shading: Shading, shapes: Shapes, outlines: Outlines, focus: Collection[str]
) -> Areas | None:
    rows = shading.rows[shading.rows["unit"].isin(shapes)]
    if rows.empty:
        return None
    others = sorted(shapes.keys() - set(rows["unit"]))
    groups = rows["group"].tolist() if terms.grouped and "group" in rows else [""] * len(rows)
    (left, bottom), (right, top) = frame_of(shapes, rows["unit"])
    return Areas(
        frame=(left, -top, right - left, top - bottom),
        paths=[svg_path(shapes[code]) for code in [*rows["unit"], *others]],
        borders=[svg_lines(outside(shapes, rows))] if len(set(groups)) > 1 else [],
        names=[*rows["name"], *(outlines.names.get(code, "") for code in others)],
        units=rows["unit"].tolist(),
        others=[outlines.ids.get(code, code) for code in others],
        groups=groups,
        group_label=terms.group_label,
        details=rows["detail"].tolist(),
        category=rows["category"].tolist(),
        categories=shading.categories,
        doubtful=np.flatnonzero(rows["doubtful"]).tolist(),
        doubt=shading.doubt,
        crossed=np.flatnonzero(~rows["own_data"]).tolist() if "own_data" in rows else [],
        highlight=np.flatnonzero(rows["unit"].isin(focus)).tolist(),
    )


def saved_map(
    carried: Mapping[str, Any], rows: pd.DataFrame, terms: Terms, focus: Collection[str] = ()
) -> list[Block]:
    """The map of one group's rows of `ranks.csv`, from what `maps.carried` saved."""
    shapes = {code: list(map(np.array, rings)) for code, rings in carried["outlines"].items()}
    own = {code: shapes[code] for code in rows["unit"] if code in shapes}
    outlines = Outlines(own, {}) if shapes else us_county_outlines(rows["unit"])
    if "certain" in rows:
        shading = by_quarter(terms, rows, carried["units"])
    else:
        shading = by_tier(terms, rows, carried["units"], carried["tiers"])
    return shaded_map(terms, outlines, shading, "map", focus=focus, group=rows["group"].iloc[0])
