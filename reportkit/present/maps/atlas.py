"""A map with its words, whatever it shows. A batch's reports draw theirs with no model."""

from base64 import b64encode
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.transforms import Bbox

from reportkit.blocks import Areas, Block, Figure
from reportkit.data.shapes import Outlines, Rings, us_county_outlines
from reportkit.present.figure import ORANGE, RULE, captioned, styled
from reportkit.present.figures.marks import worded
from reportkit.present.maps.drawing import MOST_HATCHED, MOST_NUMBERED, draw_map
from reportkit.present.maps.geometry import (
    Shapes,
    border,
    distant_groups,
    frame_of,
    label_point,
    outside,
    ready_to_draw,
    svg_lines,
    svg_path,
)
from reportkit.present.maps.shading import Shading, by_quarter, by_status, by_verdict
from reportkit.release.model import Atlas, Release, Ring, Unit
from reportkit.text.paragraph import joined

MOST_POINTS_AS_VECTORS = 8000
LOCATOR_INCHES = 3.2, 2.0


@styled
def shaded_map(
    outlines: Outlines,
    shading: Shading,
    name: str,
    focus: Collection[str] = (),
    lead: str = "",
    group: str = "",
    among: Collection[str] = (),
) -> list[Block]:
    """Return the map, then any units that have no outline. `lead` opens the subtitle.

    It takes in all the units that it is `among`, so that maps of the same units share an extent.
    That of one `group` is a closer view, and shares only their outlines on the page.
    """
    if shading.is_blank:
        return []
    terms, rows = shading.terms, shading.rows
    in_view = frozenset(rows["unit"]).union(() if group else among)
    shapes = ready_to_draw(outlines, in_view)
    drawn = rows[rows["unit"].isin(shapes)]
    blocks: list[Block] = []
    if len(drawn):
        source = filter(None, [(terms.settings.source or "").rstrip("."), outlines.credit])
        settings = terms.settings.model_copy(update={"source": ". ".join(source)})
        points = sum(len(ring) for rings in shapes.values() for ring in rings)
        insets = [frame_of(shapes, g) for g in distant_groups(outlines, in_view)]
        boxes = [Bbox(f).expanded(1.1, 1.1).corners()[[0, 1, 3, 2, 0]].astype(int) for f in insets]
        figure = captioned(
            replace(terms, settings=settings),
            shading.passage,
            draw_map(replace(shading, rows=drawn), shapes, frame_of(shapes, in_view), focus, boxes),
            drawn[shading.columns],
            dense=points > MOST_POINTS_AS_VECTORS or len(drawn) > MOST_NUMBERED,
            lead=joined([lead, terms.say("map.insets") if boxes else ""]),
            within=group,
            mapped=len(rows),
            counts=np.bincount(rows["category"], minlength=len(shading.categories)).tolist(),
            hatched=len(drawn) <= MOST_HATCHED,
        )
        whole = ready_to_draw(outlines, in_view.union(among))
        on_page = {code: whole[code] for code in shapes if code in whole}
        areas = _areas(shading, on_page, outlines, in_view, focus, boxes if whole is shapes else [])
        blocks.append(Figure.model_validate(dict(figure, name=name, areas=areas)))
    if len(lacking := rows.drop(drawn.index)):
        pairs = zip(lacking["name"], lacking["unit"], strict=True)
        names = [called if called == code else f"{called} ({code})" for called, code in pairs]
        blocks.append(terms.prose("map.no-outline", style="note", names=names))
    return blocks


def _areas(
    shading: Shading,
    shapes: Shapes,
    outlines: Outlines,
    in_view: Collection[str],
    focus: Collection[str],
    boxes: Rings,
) -> Areas | None:
    """Return the map as a page draws it."""
    terms, rows = shading.terms, shading.rows[shading.rows["unit"].isin(shapes)]
    if rows.empty:
        return None
    others = sorted(shapes.keys() - set(rows["unit"]))
    groups = rows["group"].tolist() if terms.grouped and "group" in rows else [""] * len(rows)
    (left, bottom), (right, top) = frame_of(shapes, in_view)
    return Areas(
        frame=(left, -top, right - left, top - bottom),
        paths=[svg_path(shapes[code]) for code in [*rows["unit"], *others]],
        borders=[svg_lines((outside(shapes, rows) if len(set(groups)) > 1 else []) + boxes)],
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


def atlas_of(outlines: Outlines, units: Iterable[Unit]) -> Atlas:
    """Return what a batch's sheets need to draw their own maps."""
    groups = pd.DataFrame(units)[["unit", "group"]]
    shapes = ready_to_draw(outlines, frozenset(groups["unit"]))
    groups = groups[groups["unit"].isin(shapes)]

    def plain(rings: Iterable[np.ndarray]) -> list[Ring]:
        return [list(map(tuple, ring.tolist())) for ring in rings]

    regions = {}
    for group, ids in groups.groupby("group")["unit"]:
        rings = [ring for unit in ids for ring in shapes[unit]]
        regions[str(group)] = plain(rings if len(ids) <= MOST_NUMBERED else border(rings))
    return Atlas({u: plain(shapes[u]) for u in groups["unit"]}, regions, outlines.us_counties)


def sheet_map(sheet: Release, atlas: Atlas) -> list[Block]:
    """Return one unit's place among its neighbours, or a group's units shaded by their verdicts."""
    terms, files = sheet.terms, {file.name: pd.DataFrame(file.columns) for file in sheet.files}
    shapes = {unit: list(map(np.array, rings)) for unit, rings in atlas.shapes.items()}
    if not shapes or (sheet.is_group and len(sheet.indicators) > 1):
        return []
    if not sheet.is_group:
        return [_locator(sheet, shapes[sheet.units[0].unit], atlas.regions[sheet.units[0].group])]
    if sheet.by_period:
        if (rows := files.get("trends")) is None:
            return []
        span = {"earlier": rows["first"].min(), "later": rows["last"].max()}
        shading = by_verdict(terms.knowing(step=rows["per"].iloc[0], **span), rows, "trend")
    elif not sheet.is_index:
        names = pd.DataFrame(sheet.units)[["unit", "name"]]
        shading = by_status(terms, names.merge(pd.DataFrame(sheet.results).query("current")))
    elif units := sheet.results[0].units_ranked:
        shading = by_quarter(terms, files["ranks"], units)
    else:
        return []
    ids = shading.rows["unit"]
    outlines = us_county_outlines(ids) if atlas.us_counties else Outlines(shapes, {})
    return shaded_map(outlines, shading, "map", group=sheet.units[0].group)


def _locator(sheet: Release, own: list[np.ndarray], region: list[Ring]) -> Figure:
    """Return a small map, written directly: matplotlib would take longer than all of a sheet."""
    lines = list(map(np.array, region))
    (left, bottom), (right, top) = frame_of({"": lines}, [""])
    inches = min(LOCATOR_INCHES[0] / (right - left), LOCATOR_INCHES[1] / (top - bottom))
    point, (x, y) = 1 / (72 * inches), label_point(own)[0]
    width, height = inches * (right - left), inches * (top - bottom)
    ring = ""
    if np.ptp(np.concatenate(own), axis=0).max() < 8 * point:  # a speck would be missed
        ring = f'<circle cx="{x:.0f}" cy="{-y:.0f}" r="{7 * point:g}" stroke="{ORANGE}"/>'
    image = (
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'width="{72 * width:g}pt" height="{72 * height:g}pt" '
        f'viewBox="{left:g} {-top:g} {right - left:g} {top - bottom:g}">'
        f'<g fill="none" stroke-width="{point:g}" stroke-linejoin="round">'
        f'<path d="{svg_lines(lines)}" stroke="{RULE}" stroke-width="{0.4 * point:g}"/>'
        f'<path d="{svg_path(own)}" fill="{ORANGE}" fill-rule="evenodd"/>{ring}</g></svg>'
    )
    region_name = sheet.units[0].group if sheet.terms.grouped else ""
    words = sheet.terms.paragraphs("focus.figure-place", name=sheet.subject, region=region_name)
    return Figure(
        name="place",
        is_locator=True,
        **worded(words),
        format="svg",
        image=b64encode(image.encode()).decode(),
        width=width,
        height=height,
        data={"unit": [sheet.units[0].unit], "name": [sheet.units[0].name]},
    )
