"""Maps, as still pictures and on the page."""

import json
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from reportkit.blocks import Figure
from reportkit.data.shapes import Outlines
from reportkit.present import downloads, maps, tables
from reportkit.present.maps import geometry as simplify
from reportkit.present.maps.geometry import border, ready_to_draw
from reportkit.publish.edition.data_files import data_files
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.html.exporter import HtmlExporter
from reportkit.publish.pdf.svg_figure import editable_svg
from reportkit.ranks.policy import apply_policy
from reportkit.ranks.ranking import rank
from tests.publish.samples import axe_findings, html, notebook, shows

ODD = '</script><b>$5 & "Co"'
ROLES = {"unit": "id", "name": "name", "group": "side", "events": "y", "trials": "n"}
ROLES |= {"better": "lower", "draws": 400}


def square(x, y):
    return (np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) + np.array([x, y])) * 1000.0


@pytest.fixture(scope="module")
def areas(tmp_path_factory):
    """Six by four squares. The last has no data, a unit has no shape, and a shape is far off."""
    cells = [*np.ndindex(6, 4), (90, 90)]
    names = [ODD, *(f"Area {n}" for n in range(1, 25))]
    features = [
        {
            "properties": {"code": f"A{n}", "title": names[n]},
            "geometry": {"type": "Polygon", "coordinates": [square(*cell).tolist()]},
        }
        for n, cell in enumerate(cells)
    ]
    path = tmp_path_factory.mktemp("shapes") / "areas.geojson"
    path.write_text(json.dumps({"features": features}))
    frame = pd.DataFrame({"id": [*(f"A{n}" for n in range(23)), "Z"], "name": [*names[:23], "Zed"]})
    frame = frame.assign(side=["West"] * 12 + ["East"] * 12, y=20 + 12 * frame.index, n=2000)
    frame.loc[10, ["y", "n"]] = 2, 25
    frame.loc[24] = "A23", "Area 23", "East", None, 2000
    return frame, {**ROLES, "shapes": str(path)}


@pytest.fixture(scope="module")
def shown(areas):
    ranking = rank(areas[0], **areas[1])
    status = maps.status_map(apply_policy(ranking.flags()))[0]
    return ranking, [*maps.tier_map(ranking), status, tables.league(ranking), *downloads(ranking)]


def test_a_unit_with_too_few_cases_keeps_its_outline(areas):
    ranking = rank(areas[0], **areas[1], min_cases=30)
    figure, note = maps.status_map(apply_policy(ranking.flags()))
    assert "A10" in figure.areas.units and "A10" not in note.paragraphs[0]
    assert "A10" in maps.tier_map(ranking)[0].areas.others


def test_a_map_is_cropped_to_the_data_and_shows_tiers_and_doubt(shown):
    ranking, (figure, note, *_) = shown
    areas, table = figure.areas, ranking.table.set_index("unit")
    assert areas.frame[2] / areas.frame[3] == pytest.approx(1.5, rel=0.03)
    assert areas.names[len(areas.units) :] == ["Area 23"]
    assert [n + 1 for n in areas.category] == table["tier"][areas.units].tolist()
    assert [areas.units[at] for at in areas.doubtful] == ["A10"]
    assert "Zed (Z)" in note.paragraphs[0]


@pytest.mark.parametrize(
    "template",
    ["expected-rank", "rank-intervals", "rank-change", "quartile-certainty", "scorecard"],
)
def test_every_template_maps_its_units(blocks_of, areas, template):
    frame, given = areas[0][:9], areas[1] | {"method": "published"}
    if template == "rank-change":
        frame, given = pd.concat([frame.assign(t=1), frame.assign(t=2)]), given | {"period": "t"}
    elif template in ("quartile-certainty", "scorecard"):
        roles = {role: given.pop(role) for role in ("events", "trials", "better")}
        given["measures"] = {"falls": roles}
    blocks = blocks_of(template, frame, draw=False, **given)
    drawn = [block.areas for block in blocks if isinstance(block, Figure) and block.areas]
    assert drawn and all(set(each.units) == set(frame["id"]) for each in drawn)


@pytest.fixture
def uneven(areas):
    """A scorecard whose first indicator lacks the eastern areas."""
    frame = areas[0][:23]
    rows = pd.concat([frame[:12].assign(what="Falls"), frame.assign(what="Sores")])
    return rows, areas[1] | {"indicator": "what", "method": "published"}


def test_a_scorecards_maps_have_one_extent(blocks_of, uneven):
    blocks = blocks_of("scorecard", uneven[0], draw=False, publish_only=True, **uneven[1])
    part, whole = (block for block in blocks if isinstance(block, Figure) and block.areas)
    assert len(part.areas.units) == 12 and len(whole.areas.units) == 23
    assert part.areas.frame == whole.areas.frame
    assert sorted(part.areas.paths) == sorted(whole.areas.paths)


def test_a_sheet_has_its_place_though_the_first_indicator_lacks_the_unit(batch_of, uneven):
    *_, sheet = batch_of("scorecard", uneven[0], publish_only=True, **uneven[1])
    assert any(isinstance(block, Figure) and block.is_locator for block in sheet("A20"))


def test_without_ranks_the_map_shows_status(blocks_of, areas):
    blocks = blocks_of("rank-intervals", areas[0], draw=False, **areas[1], show_ranks=False)
    (figure,) = (block for block in blocks if isinstance(block, Figure) and block.areas)
    assert set(figure.data["status"]) >= {"alarm", "much better", "as expected"}
    assert not re.search("rank|tier|quarter|placed", figure.model_dump_json(), re.IGNORECASE)


def test_a_map_does_not_change_with_a_withheld_count(areas):
    frame, given = areas
    first, second = (
        maps.tier_map(rank(frame.replace({"y": {2: y}}), **given, suppress_below=6)) for y in (1, 5)
    )
    assert first == second


def test_very_detailed_outlines_are_simplified_and_still_fit_together(monkeypatch):
    monkeypatch.setattr(simplify, "MOST_POINTS", 300)
    up = np.linspace(0, 1000, 50_000)
    ragged = np.column_stack([1000 + 40 * np.sin(up / 9), up])
    west = np.vstack([[[0, 0]], ragged, [[0, 1000], [0, 0]]])
    east = np.vstack([[[2000, 0], [2000, 1000]], ragged[::-1], [[2000, 0]]])
    shapes = {"w": [west], "e": [east], "speck": [square(0, 0) / 1e7]}
    drawn = ready_to_draw(Outlines(shapes, {}), frozenset(shapes))
    assert 50 < sum(len(rings[0]) for rings in drawn.values()) < 310 and len(drawn["speck"][0]) > 3
    assert sum(len(line) - 1 for line in border(drawn["w"] + drawn["e"])) == 6


def test_distant_areas_get_insets_and_leave_the_map_to_the_mainland():
    cases = Path(__file__).parents[1] / "cases"
    roles = {"unit": "code", "events": "deaths", "trials": "cases", "better": "lower", "draws": 200}
    ranking = rank(cases / "overseas.csv", shapes=str(cases / "overseas.geojson"), **roles)
    (chart,) = maps.status_map(apply_policy(ranking.flags()))
    outlines = ranking.data.outlines
    shapes = ready_to_draw(outlines, ids := frozenset(outlines.units))
    mainland = ids.difference(*simplify.distant_groups(outlines, ids))
    part, whole = (np.ptp(simplify.frame_of(shapes, s), axis=0).prod() for s in (mainland, ids))
    assert (len(ids), len(mainland)) == (25, 22) and part > 0.6 * whole
    assert len(chart.areas.units) == 25 and "Areas in boxes" in chart.subtitle


def test_a_saved_svg_has_text_where_the_page_has_outlines(shown):
    figure = shown[1][0].model_copy(update={"headline": f"{ODD} " * 9})
    saved = ElementTree.fromstring(editable_svg(figure, "Draft"))
    texts = list(saved.iterfind(".//{*}text"))
    words = ["".join(text.itertext()) for text in texts]
    assert {figure.headline, "Draft", "Tier 1", "Area 5"} <= set(words)
    assert all("sans-serif" in text.get("style", text.get("font-family")) for text in texts)
    assert not any(
        part.get("display") or "ReportkitSans" in part.get("id", "") for part in saved.iter()
    )
    on_page = ElementTree.fromstring(b64decode(figure.image))
    hidden = on_page.findall(".//*[@display='none']//{*}text")
    assert len(hidden) == len(on_page.findall(".//{*}text")) > 20


def test_a_dense_figure_has_its_marks_as_pixels_and_its_text_in_the_same_places(shown, monkeypatch):
    def places(figure):
        root = ElementTree.fromstring(editable_svg(figure, "")).find("{*}svg")
        scale = figure.width * 72 / float(root.get("viewBox").split()[2])
        texts = {t.text: t for t in root.iterfind(".//{*}text")}
        size = re.search(r"font-size: ([\d.]+)", texts["Tier 1"].get("style"))[1]
        lengths = size, texts["Tier 1"].get("x"), texts["Tier 1"].get("y")
        return set(texts), [scale * float(n) for n in lengths], len(root.findall(".//{*}image"))

    monkeypatch.setattr("reportkit.present.maps.atlas.MOST_POINTS_AS_VECTORS", 0)
    dense, plain = places(maps.tier_map(shown[0])[0]), places(shown[1][0])
    assert dense == (plain[0], pytest.approx(plain[1], abs=4), 1) and not plain[2]
    assert dense[1][0] == pytest.approx(plain[1][0], rel=0.01)


@pytest.fixture(scope="module")
def pages(shown):
    report = notebook(*map(shows, shown[1]))
    contents = Contents.read(report)
    document = compose(contents, "publish", interactive=True)
    return {
        "report": html(report),
        "embed": HtmlExporter().embed(document, data_files(contents, [document])),
    }


def test_a_page_carries_each_outline_once(pages, shown):
    assert {pages["report"].count(f'"{path}"') for path in shown[1][0].areas.paths} == {1}


@pytest.mark.parametrize("name, width", [("report", 1280), ("report", 360), ("embed", 360)])
def test_a_reader_finds_an_area_on_the_map(visit, pages, name, width):
    page = visit(pages[name], width, has_touch=width < 500)
    figure = page.locator("#figure-tier-map")
    drawing, first = figure.locator(".map svg"), figure.locator("[data-unit=A0]")
    drawing.scroll_into_view_if_needed()
    first.tap() if width < 500 else first.hover()
    assert figure.locator(".map-tip").inner_text().startswith(f"{ODD}, West\nTier 1. Placed 1st")
    assert not figure.locator("img").is_visible()
    if width > 500:
        first.click()
    page.locator(".card[open]").wait_for()
    assert "unit=A0" in page.url

    def across():
        return float(drawing.get_attribute("viewBox").split()[2])

    whole = across()
    figure.locator("[data-other=A23]").dispatch_event("click")
    page.get_by_role("dialog").get_by_text("Area 23 is not in the table").wait_for()
    page.evaluate("chooseUnit('Z')")
    assert not page.get_by_role("button", name="Show on the map").count()
    page.evaluate("chooseUnit('A17')")
    assert figure.locator(".chosen").get_attribute("d") == figure.locator(
        "[data-unit=A17]"
    ).get_attribute("d")
    assert not axe_findings(page)
    page.evaluate("chooseUnit(null)")
    assert not figure.locator(".chosen").get_attribute("d")
    figure.get_by_label("Zoom in").click()
    assert across() == pytest.approx(whole / 2, rel=0.01)
    figure.get_by_role("button", name="Whole map").click()
    assert across() == pytest.approx(whole, rel=0.01)
    figure.get_by_role("button", name="Tier 1", exact=True).click()
    assert (
        "faded" not in (first.get_attribute("class") or "")
        and figure.locator(".faded").count() > 12
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_map_zooms_to_a_group_and_to_the_unit_in_the_address(visit):
    frame = pd.DataFrame({"fips": [10001, 10003, 10005, 44001, 44003, 44005, 44007, 44009]})
    frame = frame.assign(state=["DE"] * 3 + ["RI"] * 5, y=50 + 20 * frame.index, n=2000)
    ranking = rank(frame, **ROLES | {"unit": "fips", "name": None, "group": "state"})
    content = html(notebook(*map(shows, [*maps.tier_map(ranking), *downloads(ranking)])))
    page = visit(content, at="#unit=44001")

    def is_large_and_in_view(unit):
        page.locator(f"[data-unit='{unit}']").wait_for()
        box, frame = (page.locator(s).bounding_box() for s in (f"[data-unit='{unit}']", ".map svg"))
        return box["height"] > 50 and 0 < box["y"] - frame["y"] < frame["height"]

    page.wait_for_selector(".chosen[d^=M]")
    assert is_large_and_in_view(44001) and not is_large_and_in_view(10001)
    page.locator(".map select").select_option("DE")
    assert is_large_and_in_view(10001) and not is_large_and_in_view(44001)
    assert (
        page.locator(".elsewhere[data-unit^='44']").count()
        == page.locator(".elsewhere").count()
        == 5
    )
    page.get_by_role("button", name="Whole map").click()
    assert not page.locator(".elsewhere").count()
    assert visit(content, java_script_enabled=False).locator("figure img").is_visible()
