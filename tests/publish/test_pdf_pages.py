import random
from functools import cache
from io import BytesIO

import pytest
from pypdf import PdfReader

from reportkit.blocks import Column, Prose, Table
from reportkit.publish.pdf import layout as pdf_table
from reportkit.publish.pdf.exporter import BOTTOM, TOP
from reportkit.publish.pdf.layout import LEAST_SCALE
from tests.publish.samples import figure, league, notebook, pages, pdf, shows, text

WORDS = "Each of these sentences takes up about half of a line. "


@cache
def lines_of(content):
    """For each page, the height and words of each piece of text between the margins."""
    found = []
    for page in PdfReader(BytesIO(content)).pages:
        pieces = []

        def note(words, matrix, at, *_, pieces=pieces):
            pieces.append((at[5] * matrix[3] + matrix[5], words.strip()))

        page.extract_text(visitor_text=note)
        top = page.mediabox.height - TOP
        found.append([(y, words) for y, words in pieces if words and BOTTOM - 3 < y < top])
    return found


def fills(content):
    height = PdfReader(BytesIO(content)).pages[0].mediabox.height - TOP - BOTTOM
    return [1 - (min(lines)[0] - BOTTOM) / height for lines in lines_of(content)]


def chart(number, height):
    return figure(f"f{number}", f"Chart {number}").model_copy(update={"height": height})


def words(sentences):
    return Prose(paragraphs=[WORDS * sentences])


@pytest.mark.parametrize(("seed", "paper"), [(1, "a4"), (2, "letter")])
def test_no_page_is_half_empty_and_no_heading_ends_one(seed, paper, monkeypatch):
    chance, cells = random.Random(seed), []
    for number in range(12):
        shown = [words(chance.randint(2, 9)), chart(number, chance.uniform(2, 5))]
        shown += [league(list("abcdefghijklmnopqrstuvwx"[: chance.randint(4, 24)]))] * (number % 2)
        cells += [text(f"## Part {number}"), shows(*shown, words(chance.randint(1, 6)))]
    filled = pdf(notebook(*cells, paper=paper))
    assert min(fills(filled)[:-1]) > 0.6
    assert not any(min(lines)[1].startswith("Part") for lines in lines_of(filled)[1:])
    whole = " ".join(pages(filled))
    places = [whole.rindex(f"{name} {n} ") for n in range(12) for name in ("Part", "Chart")]
    assert places == sorted(places)  # each figure is still in its own section

    monkeypatch.setattr("reportkit.publish.pdf.exporter.fill_pages", lambda *_: None)
    assert min(fills(pdf(notebook(*cells, paper=paper)))[:-1]) < 0.6


def test_a_figure_shrinks_a_little_to_fit_and_text_passes_one_that_would_shrink_more():
    def first_page(height):
        after = Prose(paragraphs=["Afterwards."])
        return pages(pdf(notebook(shows(words(36), chart(1, height), after))))[0]

    page = first_page(5)
    assert "Chart 1" in page and "Afterwards" not in page
    page = first_page(5 / LEAST_SCALE)
    assert "Chart 1" not in page and "Afterwards" in page


def test_a_table_s_last_row_never_stands_alone_on_a_page():
    def rows_on_each_page(count):
        table = league([f"Ward {n}" for n in range(count)])
        return [page.count("Ward ") for page in pages(pdf(notebook(shows(table))))]

    full = rows_on_each_page(70)[0]
    assert rows_on_each_page(full + 1) == [full - 2, 3]


def test_a_table_of_thirteen_rows_stays_on_one_page():
    table = league([f"Ward {n}" for n in range(13)])
    printed = pages(pdf(notebook(shows(words(62), table))))
    assert [page.count("Ward ") for page in printed] == [0, 13]


def test_rows_of_known_height_are_set_as_typst_would_set_them(monkeypatch):
    chance = random.Random(4)
    parts = (
        "ST MARY'S",
        "Winston-Salem",
        "(WEST)",
        "&",
        "/",
        "of",
        "Ærø,",
        "Ελλάδα",
        "W" * 12,
        "1.5%",
    )

    def names(most):
        return [" ".join(chance.choices(parts, k=chance.randint(0, most))) for _ in range(60)]

    columns = [Column(label=f"C{most}", cells=names(most)) for most in (4, 3, 2, 1)]
    table = Table(caption="Names", columns=[*columns, league(["a"] * 60).columns[-1]])
    (sheet,) = pdf_table.lay_out(table, 475.3)["sheets"]
    assert {1, 2, None} <= set(sheet["lines"])
    known = lines_of(pdf(notebook(shows(table))))
    monkeypatch.setattr(pdf_table, "lines_in", lambda *_: None)
    for ours, typsts in zip(known, lines_of(pdf(notebook(shows(table)))), strict=True):
        assert [y for y, _ in ours] == pytest.approx([y for y, _ in typsts], abs=0.1)
