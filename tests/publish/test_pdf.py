import os
import re
import shutil
import subprocess
from collections import Counter
from io import BytesIO
from unicodedata import normalize

import pytest
from PIL import Image
from pypdf import PdfReader

from reportkit.blocks import Column, Prose, Table
from reportkit.errors import InputError
from reportkit.publish.edition import table_layout
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.maths import to_mathml
from reportkit.publish.pdf import layout as pdf_table
from reportkit.publish.pdf.exporter import figure_files
from tests.publish.samples import (
    FORMULAS,
    HOSTILE,
    figure,
    full_report,
    html,
    league,
    notebook,
    oddities,
    pages,
    pdf,
    shows,
    text,
)


@pytest.fixture(scope="module")
def report():
    return pdf(full_report(200, simulated=True, publisher="The Regulator", paper="letter"))


@pytest.fixture(scope="module")
def odd():
    return pdf(oddities())


def test_the_first_page_holds_the_finding(report):
    first = pages(report)[0]
    for words in ("The Regulator", "Hospitals differ a little.", "Case mix"):
        assert words in first
    assert PdfReader(BytesIO(report)).pages[0].mediabox.width == 612


def test_every_page_has_its_number_and_the_notice_and_headers_repeat(report):
    texts = pages(report)
    for number, page in enumerate(texts, 1):
        assert f"Page {number} of {len(texts)}" in page and "Simulated data" in page
    with_rows = [page for page in texts if " to " in page and "West" in page]
    assert len(with_rows) > 3
    assert all("Rank interval" in page for page in with_rows)


def test_a_long_table_waits_in_the_appendix(report):
    texts = pages(report)
    start = next(number for number, page in enumerate(texts, 1) if "Hospital 8 " in page)
    before = " ".join(texts).partition("Hospital 8 ")[0]
    assert "Figure 1" in before
    assert f"Its 200 rows are in the appendix. They start on page {start}." in before


def test_names_are_text(report):
    whole = " ".join(pages(report))
    for name in HOSTILE:
        assert name in whole
    assert "Table 1. Every rank" in whole and "Figure 1. It falls" in whole


def test_the_same_report_gives_the_same_bytes():
    assert pdf(full_report()) == pdf(full_report())


def test_answers_come_at_the_end():
    texts = pages(pdf(full_report(), "teach"))
    assert ["forty-two" in page for page in texts] == [False] * (len(texts) - 1) + [True]


def test_a_chinese_name_survives_or_a_message_names_the_font():
    try:
        assert "北京协和医院" in pages(pdf(notebook(shows(league(["北京协和医院", "B"])))))[0]
    except InputError as error:
        assert "No installed font has the character 北" in str(error)
        pytest.skip("needs a Chinese font, such as Noto Sans CJK")


def test_a_character_in_no_font_is_named_and_control_characters_do_no_harm():
    with pytest.raises(InputError, match=r"No installed font .*U\+10FF00"):
        pdf(notebook(shows(Prose(paragraphs=["a \U0010ff00 b"]))))
    odd = "a\x00b\x1bc\u00add\u200ee\u2028f\tg"
    assert "a b c" in pages(pdf(notebook(shows(Prose(paragraphs=[odd]), league([odd, "B"])))))[0]


def test_a_wide_table_is_split_and_stays_inside_the_margins():
    names = Column(label="Name", cells=["W" * 80, "Long name " * 8], names_row=True)
    pairs = [Column(label=f"C{n}", cells=[f"0.{n:03}1", "1"], numeric=True) for n in range(52)]
    table = Table(caption="Pairs", columns=[names, *pairs])
    sheets = pdf_table.lay_out(table, 475)["sheets"]
    assert all(sum(column["width"] for column in sheet["columns"]) < 475.01 for sheet in sheets)
    assert all(sheet["columns"][0]["label"] == "Name" for sheet in sheets)
    whole = " ".join(pages(pdf(notebook(shows(table)))))
    assert all(f"0.{n:03}1" in whole for n in range(52))
    assert "W" * 80 not in whole and "W" * 80 in whole.replace(" ", "")  # it wrapped


def test_names_wrap_before_a_table_is_split_and_each_part_tells_namesakes_apart():
    def labels(count):
        names = Column(label="Name", cells=["Prince of Wales and Outer Ketchikan"], names_row=True)
        columns = [names, Column(label="State", cells=["Alaska"], filter=True)]
        columns += [Column(label="C", cells=["1,000"], numeric=True)] * count
        sheets = pdf_table.lay_out(Table(caption="", columns=columns), 475)["sheets"]
        assert all(sum(column["width"] for column in each["columns"]) < 475.01 for each in sheets)
        return [[column["label"] for column in each["columns"]][:3] for each in sheets]

    assert labels(15) == [["Name", "State", "C"]]
    assert labels(20) == [["Name", "State", "C"]] * 2


def test_optional_columns_make_way_before_a_table_is_split():
    def laid_out(count):
        cells = ["1,000,000 to 2,000,000"]
        columns = [Column(label=f"C{n}", cells=cells, optional=n > 1) for n in range(count)]
        return pdf_table.lay_out(Table(caption="", columns=columns), 475)

    assert not laid_out(4)["notes"]
    (sheet,), (note,) = laid_out(7)["sheets"], laid_out(7)["notes"]
    assert len(sheet["columns"]) == 5 and note.endswith("in the data files: C5; C6.")


def test_a_table_past_the_limit_refers_to_the_data_files():
    names = [f"Area {number}." for number in range(table_layout.MAX_ROWS + 1)]
    whole = " ".join(pages(pdf(notebook(shows(league(names, highlight=[4321]))))))
    assert "first 200 of 5,001 rows, and those in focus" in whole
    assert "Area 199." in whole and "Area 4321." in whole and "Area 200." not in whole


def test_the_formulas_of_statistics_are_typeset():
    page = pages(pdf(notebook(*(text(f"$${formula}$$") for formula in FORMULAS))))[0]
    meant = "".join(re.sub("<.*?>|&.*?;", "", to_mathml(formula, True)) for formula in FORMULAS)
    letters = [
        Counter(filter(lambda c: c.isalnum() and c != "ˆ", normalize("NFKD", words)))
        for words in (meant, page)
    ]
    assert not letters[0] - letters[1]
    assert "otherwise" in page and "logit" in page and "10,000" in page.replace(" ", "")


def test_words_in_a_formula_are_never_code():
    latex = r"\text{\#panic(1)] \$}"
    assert "#panic(1)] $" in pages(pdf(notebook(text(f"$${latex}$$"))))[0]


def test_odd_content_is_set_in_both_formats(odd):
    whole, page = " ".join(pages(odd)), html(oddities())
    for words in ("Quoted", "loose", "deep", "100,000 more characters", "Only"):
        assert words in whole and words in page
    assert pages(pdf(notebook())) == ["Report Made with reportkit. Page 1 of 1"]


def test_a_saved_figure_has_room_for_its_words():
    document = compose(Contents.read(notebook(shows(figure()))), "publish", interactive=True)
    files = figure_files([figure()], document)
    assert set(files) == {"figures/trend.png", "figures/trend.svg"}
    width, height = Image.open(BytesIO(files["figures/trend.png"])).size
    assert height / width > 1.3 * figure().height / figure().width


def test_every_edition_passes_verapdf(tmp_path, report, odd):
    verapdf = os.environ.get("VERAPDF") or shutil.which("verapdf")
    if not verapdf:
        pytest.skip("needs veraPDF on the PATH, or named by VERAPDF")
    files = {edition: pdf(full_report(), edition) for edition in ("audit", "teach")}
    for name, content in (files | {"publish": report, "odd": odd}).items():
        (tmp_path / f"{name}.pdf").write_bytes(content)
    arguments = [verapdf, "--flavour", "ua1", "--format", "text", "-v", *tmp_path.glob("*.pdf")]
    brief = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}  # too short to optimise
    verdicts = subprocess.run(arguments, capture_output=True, text=True, env=brief).stdout
    assert [line.split()[0] for line in verdicts.splitlines()] == ["PASS"] * 4, verdicts


def test_a_saved_figure_gives_the_notice_once():
    def height(simulated, **changes):
        shown = figure().model_copy(update=changes)
        executed = notebook(shows(shown), simulated=simulated)
        files = figure_files([shown], compose(Contents.read(executed), "publish", interactive=True))
        return Image.open(BytesIO(files["figures/trend.png"])).height

    plain = height(False)
    assert (
        height(True, stamped=True) == height(True, source="Simulated data") == plain < height(True)
    )
