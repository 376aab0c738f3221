"""The page as a reader meets it, in headless Chromium."""

from pathlib import Path

import pytest

from reportkit.blocks import Column, Comparison, Table
from reportkit.publish.edition.data_files import to_csv
from reportkit.publish.edition.document import Contents
from reportkit.publish.html.exporter import index_page
from tests.publish.samples import (
    HOSTILE,
    axe_findings,
    full_report,
    html,
    notebook,
    pages,
    shows,
    text,
)

UNITS = 4000
ROWS = "[data-keys] tbody tr:visible"


@pytest.fixture(scope="module")
def large():
    return html(full_report(UNITS))


def names(page):
    return page.locator(f"{ROWS} th").all_text_contents()


def test_a_reader_finds_sorts_and_shows_more_among_thousands(visit, large):
    page = visit(large)
    assert names(page)[: len(HOSTILE)] == HOSTILE
    assert names(page)[50:] == ["Hospital 3999"]  # the one in focus
    search = page.get_by_label("Search this table")
    search.fill("mon  DONA")
    assert names(page) == [HOSTILE[-1]]
    search.fill("hospital 123")
    page.get_by_label("Region").select_option("West")
    assert names(page) == [f"Hospital {n}" for n in range(0, UNITS, 2) if "123" in str(n)]
    search.fill("nowhere")
    assert "Nothing matches" in page.locator("[data-keys] [role=status]").inner_text()

    search.fill("")
    page.get_by_label("Region").select_option("")
    for label in ("Rank", "Rank interval"):
        heading = page.get_by_role("button", name=label, exact=True)
        heading.dblclick()
        assert names(page)[:2] == ["Hospital 3999", "Hospital 3998"]
    page.get_by_role("button", name="Show more").click()
    assert len(names(page)) == 250


def test_a_bar_lies_where_its_interval_does(visit):
    page = visit(html(full_report(11)))
    start, length = (
        page.locator(f"{ROWS} i")
        .nth(4)
        .evaluate(
            """bar => ["left", "width"].map(
            side => parseFloat(getComputedStyle(bar, "::before")[side]) / bar.clientWidth)"""
        )
    )
    assert (start, length) == pytest.approx((0.2, 0.5), abs=0.01)  # 3 to 8, of 1 to 11


@pytest.mark.parametrize(
    ("data", "chance"),
    [
        ({"chances": [[0.5, 0.314], [0.686, 0.5]]}, "is 31%"),
        ({"means": [1, 0], "own_sds": [1, 1], "shared_sds": [2, 2], "groups": [0, 0]}, "76%"),
        ({"means": [1, 0], "own_sds": [1, 1], "shared_sds": [2, 2], "groups": [0, 1]}, "62%"),
    ],
)
def test_a_comparison_allows_for_what_a_group_shares(visit, data, chance):
    page = visit(html(notebook(shows(Comparison(names=["Same", "Same"], **data)))))
    page.locator("select").first.select_option(label="Same")
    page.locator("select").last.select_option(label="Same (2)")
    assert chance in page.locator("output").inner_text()


def test_the_compare_box_and_downloads_work_in_a_large_page_sent_alone(visit, large):
    page = visit(large)
    page.get_by_role("combobox", name="Compare").fill("Hospital 101")
    page.get_by_role("combobox", name="with").fill("Hospital 100")
    assert "is about 76%" in page.locator("output").inner_text()  # Φ(1 / √2)

    assert page.locator("a[data-packed]").count() == 1
    with page.expect_download() as download:
        page.get_by_role("link", name="ranks.csv").click()
    ranks = Contents.read(full_report(UNITS)).datasets["ranks"]
    assert Path(download.value.path()).read_bytes() == to_csv(ranks.columns)
    with page.expect_download() as download:
        page.get_by_role("link", name="ranks.xlsx").click()
    assert Path(download.value.path()).read_bytes().startswith(b"PK")


def test_without_javascript_and_in_print_every_row_is_there(visit):
    content = html(full_report(130, simulated=True))
    assert len(names(visit(content, java_script_enabled=False))) == 130
    printed = pages(visit(content).pdf())
    assert all(f"Hospital {number} " in " ".join(printed) for number in range(8, 130))
    assert all("Simulated data" in page for page in printed)


def test_nothing_runs_off_a_phone(visit):
    page = visit(html(full_report(), "audit"), width=320)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_brackets_stretch_with_the_embedded_font(visit):
    page = visit(html(notebook(text(r"$$\left(\frac{\frac{a}{b}}{\frac{c}{d}}\right)$$"))))
    assert page.evaluate("document.fonts.load('1em \"Reportkit Math\"').then(f => f.length)") == 1
    bracket, fraction = (page.locator(tag).first.bounding_box() for tag in ("mo", "mfrac"))
    assert bracket["height"] > 0.9 * fraction["height"]


@pytest.mark.parametrize(
    ("edition", "width", "colour"),
    [
        ("publish", 1280, "#12436D"),
        ("audit", 375, "#FFDD00"),
        ("teach", 800, "#00FF7F"),
        ("index", 375, "#12436D"),
    ],
)
def test_axe_finds_nothing(visit, edition, width, colour):
    report = full_report(130, colour=colour, simulated=True, publisher="Us", contact="a@b.example")
    if edition == "index":
        entry = {"folder": "reports/a", "label": "A", "pages": ["report.html"], "headline": "Hi."}
        entry |= {"value": "1", "is_corrected": False}
        content = index_page(report, [entry] * 20, noun="clinic", main_page="report.html")
    else:
        content = html(report, edition)
    assert not axe_findings(visit(content, width))


def test_a_table_says_so_only_when_it_scrolls_sideways(visit):
    wide = [Column(label=f"Month {n}", cells=["1"], names_row=not n) for n in range(13)]
    page = visit(html(notebook(shows(Table(caption="Wide", columns=wide)))), width=240)
    hint = page.locator(".sideways")
    hint.wait_for(state="visible", timeout=5000)
    page.set_viewport_size({"width": 1280, "height": 800})
    hint.wait_for(state="hidden", timeout=5000)
    assert page.locator(".scroll.fits").count() == 1
