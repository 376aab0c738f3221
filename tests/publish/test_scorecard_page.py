"""The North West's scorecard as its readers meet it: on a phone, in a frame and on paper."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml
from playwright.sync_api import expect

from reportkit.publish.edition.data_files import data_files
from reportkit.publish.edition.document import Contents
from reportkit.publish.html.exporter import HtmlExporter
from tests.publish.samples import JARGON, axe_findings, cells_of, notebook, pages, pdf

MANUAL = (Path(__file__).parents[2] / "docs" / "scorecard.md").read_text("utf-8")
VALUES = yaml.safe_load(re.search(r"(?s)# north-west.yaml\n.*?(?=```)", MANUAL)[0])
INDICATORS = [f"{number}. {name}" for number, name in enumerate(VALUES["measures"], 1)]
WIGAN, PHONE = "E08000010", {"width": 390, "height": 720}
GRID, MAP = "#table-1", ".map:visible svg"
# Whether an area's middle is on the screen, with nothing but the map at that point.
IS_CLEAR = """(area) => {
  const { x, y, width, height } = area.getBoundingClientRect();
  return area.ownerSVGElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
expect.set_options(timeout=30_000)  # a busy machine is no fault of the page


@pytest.fixture
def made(blocks_of, shared, _made={}):  # noqa: B006 - one run serves every test
    if not _made:
        values = {name: value for name, value in VALUES.items() if name != "template"}
        values |= {n: str(shared / "data/providers" / values[n]) for n in ("data", "shapes")}
        edits = {"scorecard.each_in_detail(card)": "None"}  # the audit's funnels are slow to draw
        executed = notebook(*cells_of(blocks_of, "scorecard", edits=edits, draws=200, **values))
        contents, exporter = Contents.read(executed), HtmlExporter()
        document = exporter.compose(contents)
        files = data_files(contents, [document])
        _made.update(executed=executed, report=exporter.from_document(document, files))
        _made["embed"] = exporter.embed(document, files)
    return _made


@pytest.fixture
def framed(browser, made, tmp_path):
    """Open the embed far down a page of another origin. It gives that page and the frame."""
    for name in ("report", "embed"):
        (tmp_path / f"{name}.html").write_text(made[name], "utf-8")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    host, ours = servers = [ThreadingHTTPServer(("127.0.0.1", 0), handler) for _ in range(2)]
    for server in servers:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    page = browser.new_page(viewport={"width": 1000, "height": 800})

    def open_frame(width, at=""):
        source = f"http://127.0.0.1:{ours.server_port}/embed.html{at}"
        frame = f'<iframe src="{source}" width="{width}" height="600"></iframe>'
        (tmp_path / "host.html").write_text(f'<p style="height: 500px"></p>{frame}' + "<br>" * 99)
        page.goto(f"http://127.0.0.1:{host.server_port}/host.html")
        return page, page.frames[1]

    yield open_frame
    page.close()
    for server in servers:
        server.shutdown()
        server.server_close()


def wait_until_clear(page, unit):
    area = page.locator(f"{MAP} :is([data-unit={unit}], [data-other={unit}])").element_handle()
    page.wait_for_function(IS_CLEAR, arg=area)


def view_of(page):
    return [float(side) for side in page.locator(MAP).get_attribute("viewBox").split()]


def choose_on_the_map(page, unit):
    page.locator(MAP).scroll_into_view_if_needed()
    page.get_by_role("button", name="Zoom in").click()
    page.locator(f"{MAP} [data-unit={unit}]").dispatch_event("click")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_it_is_short_and_has_no_jargon(visit, made):
    page, printed = visit(made["report"], **PHONE), pages(pdf(made["executed"]))
    expect(page.locator(f"{GRID} .fits")).to_be_visible()
    size = page.evaluate("[document.documentElement.scrollWidth, document.body.scrollHeight]")
    assert size[0] == PHONE["width"] and size[1] <= 12 * PHONE["height"] and len(printed) <= 10
    assert not JARGON.search(" ".join(printed))
    assert "Wigan" in page.locator(".finding").inner_text()
    assert "commonest" not in printed[0]  # two indicators share the most worse results


def test_one_indicator_shows_at_a_time_and_the_map_follows(visit, made):
    page = visit(made["report"])
    headings, chooser = page.locator(".choice > h3:visible"), page.get_by_label("Choose an ind")
    expect(headings).to_have_text(INDICATORS[:1])
    chooser.select_option(label=INDICATORS[4])
    expect(headings).to_have_text([INDICATORS[4]])
    expect(page.locator("figure:has(.map):visible")).to_contain_text("Smoking at delivery")
    page.locator(".contents").get_by_role("link", name=INDICATORS[2]).click()
    expect(headings).to_have_text([INDICATORS[2]])
    expect(headings).to_be_in_viewport()
    page.go_back()
    page.reload()
    expect(headings).to_have_text([INDICATORS[4]])
    assert not axe_findings(page)

    page.emulate_media(media="print")
    expect(headings).to_have_text(INDICATORS)
    expect(page.locator(".choice img:visible")).to_have_count(6)


def test_without_javascript_every_indicator_is_there(visit, made):
    page = visit(made["report"], java_script_enabled=False)
    assert page.locator(".choice > h3:visible").all_inner_texts() == INDICATORS
    assert page.locator(".choice img:visible").count() == 6
    assert page.locator(".choice tbody tr:visible").count() == 139


@pytest.mark.parametrize("size", [PHONE, {"width": 1280}], ids=["phone", "desktop"])
def test_the_card_leaves_its_area_in_view_and_a_link_restores_both(visit, made, size):
    page = visit(made["report"], **size)
    page.get_by_label("Choose an indicator").select_option(label=INDICATORS[3])
    choose_on_the_map(page, WIGAN)
    wait_until_clear(page, WIGAN)
    card, view, link = page.get_by_role("dialog"), view_of(page), page.url
    expect(card.locator(".lead")).to_contain_text("Wigan is worse than England on 5 of 6")
    expect(card.locator(".lead")).to_contain_text("clearly improved on “Smoking at delivery”")
    expect(card.locator("tbody tr")).to_have_count(6)
    expect(card.locator("tr", has_text="Smoking")).to_contain_text("improved since 2018")
    card.get_by_role("button", name="Close").click()
    expect(card).to_be_hidden()
    assert view_of(page) == pytest.approx(view, rel=0.01)

    page = visit(made["report"], at="#" + link.partition("#")[2], **size)
    wait_until_clear(page, WIGAN)
    expect(page.locator(".choice > h3:visible")).to_have_text([INDICATORS[3]])
    assert view_of(page) == pytest.approx(view, rel=0.01)


def test_an_open_card_s_area_stays_on_the_map_of_another_indicator(visit, made):
    page = visit(made["report"], at="#unit=E06000063", **PHONE)  # Cumberland lacks two
    button = page.get_by_role("button", name="Show on the map")
    button.click()
    wait_until_clear(page, "E06000063")
    page.get_by_label("Choose an indicator").select_option(label=INDICATORS[2])
    button.click()  # it is drawn empty there, since the maps share one extent
    wait_until_clear(page, "E06000063")
    expect(page.locator(".card tbody tr")).to_have_count(6)
    expect(page.locator(".card tr", has_text="readmissions")).to_contain_text("no figure")


@pytest.mark.parametrize("width", [600, 800])
def test_the_embed_shares_an_area_and_leaves_its_host_alone(framed, width):
    page, frame = framed(width, "#search=wig")
    steps = page.evaluate("history.length")
    expect(frame.locator("tbody tr:not(.pinned) th:visible")).to_have_text(["Wigan"])
    frame.wait_for_function("() => scrollY > 0")
    assert page.evaluate("scrollY") == 0

    frame.get_by_label("Choose an indicator").select_option(label=INDICATORS[1])
    expect(frame.locator("figure:visible")).to_contain_text("Admissions for falls")
    choose_on_the_map(frame, WIGAN)
    wait_until_clear(frame, WIGAN)
    frame.get_by_role("button", name="Copy link").click()
    link = frame.get_by_label("Copy this link").input_value()
    assert f"unit={WIGAN}" in link and page.evaluate("history.length") == steps
    page.goto(frame.get_by_role("link", name="The full report").get_attribute("href"))
    expect(page.get_by_role("dialog")).to_contain_text("Wigan")
    expect(page.locator(".choice > h3:visible")).to_have_text([INDICATORS[1]])


def test_the_grid_sorts_by_its_figures_below_england(visit, made):
    page = visit(made["report"])
    for order in (1, -1):
        page.locator(GRID).get_by_role("button", name="Emergency readmissions").click()
        england, *cells = page.locator(f"{GRID} tbody td:nth-child(4)").all_inner_texts()
        figures = [cell.split()[0] for cell in cells]
        assert england == "14.2" and figures[-3:] == ["–"] * 3
        assert figures[:-3] == sorted(figures[:-3], key=float)[::order]


def test_a_keyboard_reaches_the_suggestions_and_the_first_row_at_once(visit, made):
    page = visit(made["report"])
    for key in ("Tab", "Tab", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(GRID).get_by_role("link", name="Blackpool")).to_be_focused()
    box = page.get_by_label("Find your council")
    box.fill("cheshire")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".card h2")).to_have_text("Cheshire West and Chester")
    for key in ("Escape", "ArrowUp", "ArrowUp"):
        page.keyboard.press(key)
    expect(box).to_be_focused()
