"""A reader who comes for one place, in headless Chromium, on a phone and on a desktop."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import reportkit
from reportkit.blocks import Comparison, Prose, Title
from reportkit.present import downloads, tables
from reportkit.publish.edition.document import Contents
from reportkit.publish.html.exporter import HtmlExporter
from tests.publish.samples import HOSTILE, axe_findings, html, notebook, pages, shows, text

PHONE, DESKTOP = 360, 1280
NAMED = ["Scioto", "St. Louis", "St. Louis City", "Saint Mary's", "De Kalb", "Lake", "Lakeside"]
NAMES = [*NAMED, HOSTILE[4], *(f"Place {n}" for n in range(8, 139)), "Loving"]
ROWS = "[data-keys] tbody tr"
expect.set_options(timeout=30_000)  # a busy machine is no fault of the page
widths = pytest.mark.parametrize("width", [PHONE, DESKTOP])


@pytest.fixture(scope="module")
def executed():
    rng, count = np.random.default_rng(1), len(NAMES)
    level = rng.normal(0.2, 0.04, count)
    frame = pd.DataFrame({"id": [f"{1001 + 2 * n:06}" for n in range(count)], "name": NAMES})
    frame = frame.assign(state=["Ohio", "Texas"] * (count // 2), people=900, said="")
    frame.loc[[0, 7], "said"] = "Counted twice in May", HOSTILE[4]
    years = [frame.assign(year=y, smokers=rng.binomial(900, level)) for y in (2019, 2020)]
    years[1].loc[count - 1, "smokers"] = None
    roles = {"unit": "id", "name": "name", "group": "state", "period": "year", "note": "said"}
    roles |= {"events": "smokers", "trials": "people", "better": "lower"}
    ranking = reportkit.rank(
        pd.concat(years), noun="county", level=0.9, draws=300, method="published", **roles
    )
    return notebook(
        shows(Title(title="Smoking"), Prose(style="finding", paragraphs=["Counties differ."])),
        text("## League table"),
        shows(tables.league(ranking, flags=ranking.flags())),
        text("## Compare two"),
        shows(tables.comparison(ranking), *downloads(ranking)),
        simulated=True,
        source="A survey",
    )


@pytest.fixture(scope="module")
def report(executed):
    exporter = HtmlExporter()
    exporter.beside = ["report.pdf", "audit.html"]
    return exporter.from_notebook_node(executed)[0]


def shown(page):
    return sorted(
        name.removesuffix(" (see note)") for name in page.locator(f"{ROWS} th").all_inner_texts()
    )


@widths
def test_search_row_keyboard_and_link_all_open_the_card(visit, report, executed, width):
    page, sentences = visit(report, width), Contents.read(executed).datasets["sentences"].columns
    card = page.get_by_role("dialog")
    page.evaluate("heard = []; document.addEventListener('unit-chosen', e => heard.push(e.detail))")
    page.get_by_label("Find your county").fill("Scioto County")
    page.keyboard.press("Enter")
    expect(card).to_contain_text(sentences["sentence"][sentences["name"].index("Scioto")][:100])
    for words in ("Scioto (Ohio)", "Counted twice", "In its state", "2019"):
        expect(card).to_contain_text(words)
    assert page.url.endswith("#unit=001001")
    if width == PHONE:
        assert not axe_findings(page)
    else:  # it covers none of the text
        finding = page.locator(".finding").bounding_box()
        assert finding["x"] + finding["width"] < card.bounding_box()["x"]
    assert card.evaluate("card => card.scrollWidth <= card.clientWidth")

    page.keyboard.press("Escape")
    expect(card).to_be_hidden()
    link = page.locator(f"{ROWS} a").first
    link.press("Enter")
    expect(card.locator("h2")).to_be_focused()
    card.get_by_role("button", name="Close").press("Enter")
    expect(link).to_be_focused()
    page.locator(f"{ROWS} td").first.click()
    expect(card.locator("h2")).to_contain_text(link.inner_text())
    first = page.locator(ROWS).first.get_attribute("data-unit")
    page.go_back()
    expect(card).to_be_hidden()
    assert page.evaluate("heard") == ["001001", None, first, None, first, None]

    page = visit(report, width, at="#unit=001015")
    expect(page.locator(".card blockquote")).to_have_text(f"Note {HOSTILE[4]}")
    page.evaluate("location.hash = 'unit=nobody'")
    expect(page.locator(".finder")).to_contain_text("no county with the id “nobody”")


def test_a_place_is_found_as_people_type_it(visit, report):
    page = visit(report, PHONE)
    search = page.get_by_label("Search this table")
    for typed, found in {
        "001001": ["Scioto"],
        "1001": ["Scioto"],
        "Scioto County, Ohio": ["Scioto"],
        "scioto cou": ["Scioto"],
        "Saint Louis": ["St. Louis", "St. Louis City"],
        "st louis city": ["St. Louis City"],
        "St Marys": ["Saint Mary's"],
        "DeKalb": ["De Kalb"],
        "Scioto Texas": [],
        "Loving Ohio": [],
        "Loving County, Texas": [],
    }.items():
        search.fill(typed)
        assert shown(page) == found, typed
        expect(page.locator("[data-keys] .offers a")).to_have_text(
            ["Loving (Texas)"] * (typed == "Loving County, Texas")
        )
    expect(page.locator("[data-keys] .offers")).to_contain_text("the source has no usable figure")
    search.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Loving is not in the table")


def test_the_compare_box_takes_an_exact_name_that_is_part_of_another(visit, report):
    page = visit(report, PHONE)
    page.get_by_role("combobox", name="Compare").fill("lake")
    page.get_by_role("combobox", name="with").fill("saint louis")
    words = "Lake is better than St. Louis is"
    expect(page.locator("output")).to_contain_text(words)
    expect(page.locator("output")).to_contain_text("this report's 90% level")
    page.reload()
    expect(page.locator("output")).to_contain_text(words)
    page.get_by_role("combobox", name="with").fill("louis")
    expect(page.locator("output")).to_contain_text("More than one matches")


def test_the_compare_box_is_sure_only_at_the_report_s_level(visit):
    chances = [[0.5, 0.92, 0.9496, 0.96], *[[0.5] * 4] * 3]
    page = visit(html(notebook(shows(Comparison(names=list("ABCD"), chances=chances, level=0.9)))))
    page.locator("select").first.select_option("A")
    for other, chance, is_sure in (("B", "92%", False), ("C", "94.96%", False), ("D", "96%", True)):
        page.locator("select").last.select_option(other)
        answer = page.locator("output").inner_text()
        assert chance in answer and ("cannot tell" not in answer) == is_sure


def test_the_address_holds_the_table_s_state_for_back_and_for_sharing(visit, report):
    page = visit(report, DESKTOP)
    everyone, state = shown(page), page.get_by_role("combobox", name="State")
    state.select_option("Texas")
    texas = shown(page)
    page.get_by_label("Search this table").press_sequentially("place 1")
    page.get_by_role("button", name="County", exact=True).dblclick()
    page.get_by_role("link", name="Compare two").click()
    page.wait_for_url("**at=s-compare-two")
    order, shared = page.locator(f"{ROWS} th").all_inner_texts(), page.url
    assert order[0] == "Place 137"
    page.goto("about:blank")
    page.go_back()
    for each in (page, visit(report, DESKTOP, at="#" + shared.partition("#")[2])):
        expect(each.locator(f"{ROWS} th")).to_have_text(order)
        expect(each.get_by_role("combobox", name="State")).to_have_value("Texas")
        expect(each.get_by_role("heading", name="Compare two")).to_be_in_viewport()
    for _ in range(4):  # the heading, two sorts and the search
        page.go_back()
    expect(page.get_by_label("Search this table")).to_have_value("")
    assert shown(page) == texas
    page.go_back()
    expect(state).to_have_value("")
    assert shown(page) == everyone


@widths
def test_every_printed_page_of_the_table_has_its_headings(visit, report, width):
    page = visit(report, width, at="#unit=001001")
    expect(page.get_by_role("dialog")).to_be_visible()
    printed = pages(page.pdf())
    assert "Counted twice in May" in printed[0]
    of_table = [sheet for sheet in printed if sheet.count("Place ") > 3]
    assert len(of_table) > 2 and all("Figure (%)" in sheet for sheet in of_table)


@pytest.mark.parametrize("width", [320, 667])
def test_a_phone_shows_every_figure_of_a_row_under_its_heading(visit, report, width):
    page = visit(report, width)
    expect(page.locator("[data-keys] .fits")).to_be_visible()
    cells = page.locator(ROWS).first.locator("td")
    assert max(cells.evaluate_all("c => c.map(td => td.getBoundingClientRect().right)")) <= width
    heading = page.locator("[data-keys] thead th", has_text="Figure (%)")
    figure = cells.nth(heading.evaluate("th => th.cellIndex") - 1)
    assert heading.bounding_box()["x"] == pytest.approx(figure.bounding_box()["x"], abs=1)


def test_show_all_hands_the_focus_to_the_first_new_row(visit, report):
    page = visit(report, PHONE)
    page.get_by_role("button", name="Show all").press("Enter")
    expect(page.locator(f"{ROWS} a").nth(50)).to_be_focused()
    assert len(shown(page)) == len(NAMES) - 1


def test_a_page_sent_alone_says_which_file_is_missing(visit, report, tmp_path):
    (tmp_path / "audit.html").write_text("<title>The audit</title>")
    page = visit(report, DESKTOP, beside=["report.pdf", "audit.html"])
    page.get_by_role("link", name="Report as PDF").click()
    expect(page.get_by_role("alert")).to_contain_text("report.pdf did not come with this page")
    page.get_by_role("link", name="Audit edition").click()
    expect(page).to_have_title("The audit")


def test_a_batch_s_report_leads_back_to_the_main_one(browser, tmp_path):
    exporter = HtmlExporter()
    exporter.in_batch = True
    (own := tmp_path / "reports" / "ash" / "report.html").parent.mkdir(parents=True)
    own.write_text(exporter.from_notebook_node(notebook(shows(Title(title="Ash"))))[0], "utf-8")
    (tmp_path / "report.html").write_text("<title>Everyone</title>")
    with browser.new_page(viewport={"width": PHONE, "height": 800}) as page:
        page.goto(own.as_uri())
        page.get_by_role("link", name="All the separate reports").click()
        expect(page.get_by_role("alert")).to_contain_text("index.html did not come")
        page.get_by_role("link", name="The full report").click()
        expect(page).to_have_title("Everyone")


def test_a_card_leads_to_its_unit_s_sheet(visit, executed):
    exporter = HtmlExporter()
    exporter.each = "unit"
    page = visit(exporter.from_notebook_node(executed)[0], at="#unit=001001")
    link = page.get_by_role("dialog").get_by_role("link", name="Its sheet")
    expect(link).to_have_attribute("href", re.compile(r"reports/[^/]*001001[^/]*/report\.html"))


def test_the_embedded_table_stands_alone_in_a_frame(visit, executed, tmp_path):
    embed = HtmlExporter().embed(HtmlExporter().compose(Contents.read(executed)), {})
    (tmp_path / "embed.html").write_text(embed, "utf-8")
    host = '<iframe src="embed.html" sandbox="allow-scripts" style="width: 95%; height: 90vh">'
    page = visit(host, PHONE, beside=["embed.html"])
    frame, steps = page.frame_locator("iframe"), page.evaluate("history.length")
    for words in ("Simulated data", "A survey", "where the true rank may lie", "Counties differ."):
        expect(frame.locator("body")).to_contain_text(words)
    frame.get_by_label("Search this table").fill("scioto")
    frame.get_by_role("link", name="Scioto").click()
    expect(frame.get_by_role("dialog")).to_contain_text("Counted twice in May")
    assert page.evaluate("history.length") == steps
    assert "Compare two" not in embed
