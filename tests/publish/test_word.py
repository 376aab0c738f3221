import re
import tomllib
from base64 import b64encode
from collections import Counter
from io import BytesIO
from pathlib import Path
from unicodedata import normalize
from zipfile import ZipFile

import docx
import matplotlib
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt
from nbconvert import get_exporter
from PIL import Image, ImageFont

from reportkit.blocks import Column, Prose, Table, Title
from reportkit.errors import InputError
from reportkit.publish.edition.maths import to_mathml
from reportkit.publish.edition.pictures import picture_from
from reportkit.publish.word import house
from reportkit.publish.word.exporter import WordExporter
from tests.publish.samples import (
    FORMULAS,
    HOSTILE,
    SVG,
    full_report,
    league,
    notebook,
    oddities,
    shows,
    text,
)

LIBREOFFICE = Path(__file__).parent / "fixtures" / "saved-by-libreoffice.docx"


def word(executed, style=""):
    return WordExporter(style=str(style)).from_notebook_node(executed)[0]


def opened(executed, style=""):
    """The file as python-docx reads it, once everything that it refers to is known to be there."""
    content = word(executed, style)
    names = ZipFile(BytesIO(content)).namelist()
    assert len(set(names)) == len(names)
    document = docx.Document(BytesIO(content))
    document.whole = unpacked(content)
    styles = document.styles.element.xpath("./w:style/@w:styleId")
    assert len(set(styles)) == len(styles)
    for part in document.part.package.iter_parts():
        if hasattr(part, "element"):
            used = "//w:pStyle | //w:rStyle | //w:tblStyle | //w:basedOn"
            assert {use.get(qn("w:val")) for use in part.element.xpath(used)} <= set(styles)
            assert set(part.element.xpath("//@r:*")) <= set(part.rels)
    body = document.element
    assert set(body.xpath("//@w:anchor")) <= set(body.xpath("//w:bookmarkStart/@w:name"))
    return document


def styled(document, name):
    return [p.text for p in document.paragraphs if p.style.name.lower() == name.lower()]


def words_in(edge):
    return " ".join(paragraph.text for paragraph in edge.paragraphs)


def unpacked(content):
    archive = ZipFile(BytesIO(content))
    return b"".join(map(archive.read, archive.namelist()))


def png(colour):
    Image.new("RGB", (90, 30), colour).save(saved := BytesIO(), "PNG")
    return saved.getvalue()


@pytest.fixture(scope="module")
def report():
    logo = picture_from(SVG.encode(), "Logo of The Regulator").model_dump()
    imprint = {"publisher": "The Regulator", "contact": "a@example.org", "colour": "#00594C"}
    return opened(full_report(200, simulated=True, paper="letter", logo=logo, **imprint))


def test_it_is_registered_with_nbconvert():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    entry = project["entry-points"]["nbconvert.exporters"]["reportkit-docx"]
    assert get_exporter(entry.replace(":", "."))().file_extension == ".docx"


def test_headings_captions_and_the_finding_have_their_styles(report):
    assert styled(report, "Title") == [f"Rates at {HOSTILE[0]}"] == [report.core_properties.title]
    headings = ["Method", "League table", "Trend", "Appendix: the long tables"]
    assert styled(report, "Heading 1") == headings
    assert styled(report, "Caption") == ["Figure 1. It falls", "Table 1. Every rank"]
    assert styled(report, "Finding Headline") == ["Hospitals differ a little."]
    assert styled(report, "Caution") == ["Case mix was not adjusted."]
    assert styled(report, "Key Figure") == ["13 hospitals", "9% of variation is real"]
    assert styled(report, "Note") == ["Source: A registry", "A note."]
    assert "Its 200 rows are in the appendix." in styled(report, "Pointer")[0]
    assert "forty-two" not in report.element.xml


def test_a_table_in_the_appendix_keeps_the_number_of_its_place_in_the_text():
    long, short = league([str(n) for n in range(121)]), league(["a"])
    document = opened(notebook(shows(long, short)))
    assert styled(document, "Caption") == ["Table 2. Every rank", "Table 1. Every rank"]
    # Word works these out afresh, in order.
    codes = [code.split()[:2] for code in document.element.xpath("//w:instrText/text()")]
    assert codes == [["SEQ", "Table"], ["SEQ", "Table"], ["REF", mark := codes[2][1]]]
    assert document.element.xpath(f"string(//w:p[*/@w:name='{mark}'])").count("appendix") == 1


def test_each_entry_of_the_contents_has_a_field_for_its_page_number():
    body = opened(notebook(*(text(f"## Part {n}\nWords.") for n in range(5)))).element
    codes = [code.split()[:2] for code in body.xpath("//w:instrText/text()")]
    assert codes == [["PAGEREF", place] for place in body.xpath("//w:bookmarkStart/@w:name")]
    assert len(codes) == 5


def test_it_has_the_imprint_and_every_page_its_notice_and_number(report):
    (section,) = report.sections
    assert (section.page_width.inches, section.page_height.inches) == (8.5, 11)
    assert "Simulated data" in words_in(section.header)
    assert section.footer._element.xpath(".//w:instrText/text()") == [" PAGE ", " NUMPAGES "]
    assert "Contact\ta@example.org" in styled(report, "Imprint")
    assert str(report.styles["Heading 1"].font.color.rgb) == "00594C"
    described = report.element.xpath("//wp:docPr/@descr")
    assert described == ["Logo of The Regulator", "A line that falls from left to right."]


def test_a_long_table_is_whole_and_its_header_repeats():
    names = [f"Area {number}" for number in range(1000)]
    (table,) = opened(notebook(shows(league(names, highlight=[7])))).tables
    header, *rows = table._tbl.tr_lst
    assert table._tbl.xpath("./w:tr[w:trPr/w:tblHeader]") == [header]
    assert [row.xpath("string(./w:tc[1])") for row in rows] == names
    assert table._tbl.xpath("./w:tr[.//w:b]") == [rows[7]]
    assert rows[499].xpath("string(./w:tc[4])") == "498 to 503"
    axis = int(header.xpath(".//w:tab/@w:pos")[0])
    marks = [int(row.xpath(".//w:tab/@w:pos")[1]) / axis for row in rows]
    assert marks == sorted(marks) and [round(marks[n], 1) for n in (0, 499, 999)] == [0, 0.5, 1]


def test_a_wide_table_is_split_within_the_margins():
    pairs = [Column(label=f"C{n}", cells=[f"0.{n:03}1"], numeric=True) for n in range(52)]
    columns = [Column(label="Name", cells=["W" * 80], names_row=True), *pairs]
    document = opened(notebook(shows(Table(caption="Pairs", columns=columns))))
    section = document.sections[0]
    room = section.page_width - section.left_margin - section.right_margin
    assert all(sum(c.width for c in table.columns) < 1.001 * room for table in document.tables)
    cells = [cell.text for table in document.tables for cell in table.rows[1].cells]
    assert cells.count("W" * 80) == len(document.tables) == len(cells) - 52


def house_with(path, style, points):
    theirs = docx.Document()
    theirs.styles["Normal"].font.size = Pt(points)
    theirs.styles.add_style(style, WD_STYLE_TYPE.PARAGRAPH).base_style = theirs.styles["Normal"]
    theirs.sections[0].header_distance = theirs.sections[0].footer_distance = 0
    theirs.save(path / "house.docx")
    return path / "house.docx"


def crowded(count):
    labels = ["Rank", "Tier", "PCER", "Average", "Quarter", "Chance it improved"] * 2
    columns = [Column(label=label, cells=["1,264"], numeric=True) for label in labels[:count]]
    table = league(["Mecklenburg"])
    return notebook(shows(table.model_copy(update={"columns": table.columns + columns})))


@pytest.mark.parametrize("columns", [1, 6])
@pytest.mark.parametrize("style", ["", "Table Heading", "Table Text"])
def test_no_word_breaks_in_a_wide_font_or_a_large_house_style(tmp_path, style, columns):
    document = opened(crowded(columns), style and house_with(tmp_path, style, 12))
    fonts, section = Path(matplotlib.get_data_path(), "fonts", "ttf"), document.sections[0]
    (table,) = document.tables
    room = section.page_width - section.left_margin - section.right_margin
    assert sum(column.width for column in table.columns) < 1.001 * room
    for row, face in zip(table.rows, ("DejaVuSans-Bold.ttf", "DejaVuSans.ttf"), strict=True):
        font = ImageFont.truetype(fonts / face, 1000)
        for cell in (cell for cell in row.cells if cell.text.strip()):
            (paragraph,) = cell.paragraphs
            size, base = paragraph.runs[0].font.size, paragraph.style
            while size is None:
                size, base = base.font.size, base.base_style
            free = cell.width.pt - 6 - (paragraph.paragraph_format.left_indent or Pt(0)).pt
            assert max(map(font.getlength, cell.text.split())) * size.pt / 1000 < free, cell.text


def test_a_house_keeps_its_larger_table_text_and_the_pages_edges_still_print(tmp_path):
    document = opened(crowded(0), house_with(tmp_path, "Table Text", 10))
    assert not document.tables[0]._tbl.xpath(".//w:sz")
    assert document.sections[0].header_distance == document.sections[0].footer_distance == Pt(28)


def test_text_stays_text():
    fields = ['{ INCLUDETEXT "x" }', "\x13 DDE x \x14 \x15", "</w:t><w:fldSimple/>"]
    names = [*HOSTILE, *fields, "a\x00b\x0bc\ufffed\r\ne\tf"]
    shown = Title(title=names[-1] * 99, notice=fields[2]), league(names), Prose(paragraphs=names)
    document = opened(notebook(shows(*shown), publisher=fields[1]))
    meant = [*names[:-3], "  DDE x    ", fields[2], "a b c d\ne\tf"]
    assert [cell.text for cell in document.tables[0].columns[0].cells[1:]] == meant
    assert styled(document, "Body Text") == meant
    assert document.element.xpath("//w:instrText/text() | //w:fldSimple") == [
        r" SEQ Table \* ARABIC "
    ]


def test_markdown_keeps_its_lists_links_emphasis_tables_and_pictures():
    source = f"""
        Both ***strong*** and [linked](https://example.org/a?b=1&c=é).

        3. three
           - inner

           more
        4. four

        Between.

        1. one

        | Sign | Is |
        |-|-|
        | *rho* | |

        ![A red box](data:image/png;base64,{b64encode(png("red")).decode()})
    """
    document = opened(notebook(text(source)))
    first = document.paragraphs[1]
    assert [run.text for run in first.runs if run.bold and run.italic] == ["strong"]
    assert [link.url for link in first.hyperlinks] == ["https://example.org/a?b=1&c=%C3%A9"]
    numbering = document.part.numbering_part.element

    def marker(paragraph):
        item = paragraph._p.pPr.numPr
        shape = numbering.num_having_numId(item.numId.val).abstractNumId.val
        level = f"./w:abstractNum[@w:abstractNumId={shape}]/w:lvl[@w:ilvl={item.ilvl.val}]"
        return item.numId.val, *numbering.xpath(f"{level}/*[position() < 3]/@w:val")

    items = {p.text: marker(p) for p in document.paragraphs if p.style.name.startswith("List")}
    assert items == {
        "three": (1, "3", "decimal"),
        "inner": (2, "1", "bullet"),
        "four": (1, "3", "decimal"),
        "one": (3, "1", "decimal"),
    }
    assert "more" in styled(document, "Body Text")
    assert document.tables[0].cell(1, 0).paragraphs[0].runs[0].italic
    assert document.element.xpath("//wp:docPr/@descr") == ["A red box"]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_an_equation_with_all_its_letters(formula):
    body = opened(notebook(text(f"$${formula}$$"))).element
    meant = re.sub("<.*?>|&.*?;", "", to_mathml(formula, True))
    letters = [
        Counter(c for c in normalize("NFKD", words) if c.isalnum() and c != "ˆ")
        for words in (meant, "".join(body.xpath("//m:oMathPara//m:t/text()")))
    ]
    assert letters[0] == letters[1]
    assert len(body.xpath("//m:f")) == len(re.findall(r"\\frac|\\binom", formula))
    assert len(body.xpath("//m:nary[m:e/*]")) == len(re.findall(r"\\sum|\\int", formula))


def test_odd_content_is_shown():
    document = opened(oddities())
    whole = "".join(document.element.xpath("//w:t/text()"))
    for words in ("Quoted", "loose", "deep", "100,000 more characters", "Only"):
        assert words in whole
    assert document.inline_shapes[0].height < document.sections[0].page_height


def test_the_same_report_gives_the_same_bytes_whenever_it_is_made():
    content = word(full_report(), LIBREOFFICE)
    assert content == word(full_report(), LIBREOFFICE)
    assert {entry.date_time[0] for entry in ZipFile(BytesIO(content)).filelist} == {1980}
    assert docx.Document(BytesIO(content)).core_properties.modified is None


def test_a_house_file_from_libreoffice_gives_its_look_and_nothing_private():
    assert unpacked(LIBREOFFICE.read_bytes()).count(b"PRIVATE") >= 8
    document = opened(full_report(simulated=True), LIBREOFFICE)
    assert b"PRIVATE" not in document.whole
    (section,) = document.sections
    assert words_in(section.header).split() == ["Gesundheitsamt", "Simulated", "data"]
    assert words_in(section.footer).startswith("Seite") and "Page" not in words_in(section.footer)
    assert round(section.left_margin.cm, 1) == 2.5
    heading = next(
        p for p in document.paragraphs if p.text == "Method" and "toc" not in p.style.name
    )
    assert str(heading.style.font.color.rgb) == "B00020"
    assert document.tables[0].style.name == "Report Table"
    assert set(document.styles.element.xpath("//w:lang/@w:val")) == {"en-GB"}


def test_styles_are_found_in_another_language_and_missing_ones_are_added(tmp_path):
    theirs = docx.Document()
    kept = {"Normal": "Standaard", "heading 1": "Kop1", "macro": "Caption"}
    for style in theirs.styles.element.style_lst:
        if style.name_val not in kept:
            style.delete()
        style.styleId = kept.get(style.name_val)
        style.basedOn_val = None
    numbering = theirs.part.numbering_part.element
    for link in numbering.xpath("//w:pStyle"):
        link.getparent().remove(link)
    theirs.save(tmp_path / "huis.docx")
    document = opened(full_report(), tmp_path / "huis.docx")
    assert len(document.element.xpath("//w:pStyle[@w:val='Kop1']")) == 3
    assert styled(document, "Caption") == ["Table 1. Every rank", "Figure 1. It falls"]
    assert document.styles["Body Text"].base_style.style_id == "Standaard"


def test_the_notice_is_on_first_and_even_pages_and_a_header_keeps_only_what_shows(tmp_path):
    theirs = docx.Document()
    theirs.settings.odd_and_even_pages_header_footer = True
    cover = theirs.sections[0]
    header = cover.header.paragraphs[0]
    header.add_run("The Trust").add_picture(BytesIO(png("blue")))
    header.add_run("PRIVATE").font.hidden = True
    for change, content in (("del", "<w:delText>PRIVATE</w:delText>"), ("ins", "<w:t>!</w:t>")):
        xml = f'<w:{change} {nsdecls("w")} w:author="PRIVATE"><w:r>{content}</w:r></w:{change}>'
        header._p.append(parse_xml(xml))
    link = header.part.relate_to("file:///C:/PRIVATE/logo.png", RELATIONSHIP_TYPE.IMAGE, True)
    header._p.xpath(".//a:blip")[0].set(qn("r:link"), link)
    cover.first_page_header.paragraphs[0].text = "Letterhead"
    theirs.add_picture(BytesIO(png("green")))
    theirs.add_section().different_first_page_header_footer = True
    theirs.add_section().orientation = WD_ORIENT.LANDSCAPE
    theirs.save(path := tmp_path / "house.docx")

    document = opened(full_report(simulated=True), path)
    (section,) = document.sections
    assert section.orientation == WD_ORIENT.PORTRAIT and section.different_first_page_header_footer
    assert document.settings.odd_and_even_pages_header_footer
    assert words_in(section.header) == "The Trust! Simulated data"
    assert words_in(section.first_page_header) == "Letterhead Simulated data"
    assert words_in(section.even_page_header) == "Simulated data"
    assert "Page" in words_in(section.footer) and "Page" in words_in(section.even_page_footer)
    whole = document.whole
    assert png("blue") in whole and png("green") not in whole and b"PRIVATE" not in whole


def with_header(tmp_path, content, theirs=None):
    """A report in a house style whose header has this XML, and everything in its file."""
    theirs = theirs or docx.Document()
    paragraph = parse_xml(f"<w:p {nsdecls('w', 'r')}>{content}</w:p>")
    theirs.sections[0].header.paragraphs[0]._p.extend(paragraph)
    theirs.save(path := tmp_path / "house.docx")
    document = opened(notebook(text("Hi")), path)
    return document.sections[0].header, document.whole


def test_hidden_text_stays_behind_however_it_was_hidden(tmp_path):
    path = Path(__file__).parents[1] / "cases" / "hidden_text.docx"
    assert unpacked(path.read_bytes()).count(b"SECRET") == 3
    document = opened(notebook(text("Hi")), path)
    assert b"SECRET" not in document.whole and words_in(document.sections[0].header) == "House"

    theirs = docx.Document()
    (aside := theirs.styles.add_style("Aside", WD_STYLE_TYPE.PARAGRAPH)).font.hidden = True
    theirs.styles.add_style("Heir", WD_STYLE_TYPE.PARAGRAPH).base_style = aside
    paragraph = theirs.sections[0].header.add_paragraph("SECRET", "Heir")
    paragraph.add_run().add_picture(BytesIO(png("blue")))
    paragraph.add_run("Shown").font.hidden = False
    header, whole = with_header(tmp_path, "", theirs)
    assert words_in(header).strip() == "Shown"
    assert b"SECRET" not in whole and png("blue") not in whole


def complex_field(*code, shown):
    """Its code comes in pieces, as Word saves it, and may hold other fields."""
    marks = (f'<w:r><w:fldChar w:fldCharType="{m}"/></w:r>' for m in ("begin", "separate", "end"))
    pieces = (c if "<" in c else f"<w:r><w:instrText>{c}</w:instrText></w:r>" for c in code)
    return f"{next(marks)}{''.join(pieces)}{next(marks)}<w:r><w:t>{shown}</w:t></w:r>{next(marks)}"


def simple_field(*code, shown):
    return f"<w:fldSimple w:instr='{''.join(code)}'><w:r><w:t>{shown}</w:t></w:r></w:fldSimple>"


@pytest.mark.parametrize("field", [complex_field, simple_field])
def test_a_field_that_would_point_at_nothing_keeps_its_text_and_no_path(tmp_path, field):
    fields = [
        field(" DOCPROP", "ERTY SECRET ", shown="Board "),
        field(" REF SECRET ", shown="paper "),
        field(r' INCLUDEPICTURE "C:\\SECRET\\logo.png" \d', shown=""),
        field(r" FILENAME \p", shown="SECRET.docx"),
        field(' HYPERLINK "file:///C:/SECRET/a.docx"', shown="one, "),
        complex_field(" IF ", complex_field("REF SECRET", shown="SECRET"), "= 1", shown="two, "),
        complex_field(" = ", complex_field("PAGE", shown="4"), " - 1", shown="3"),
        field(' HYPERLINK "https://example.org/a/b"', shown=""),
        r"<w:r><w:t>\\server\SECRET\a.docx</w:t></w:r>",
    ]
    theirs = docx.Document()
    logo = theirs.sections[0].header.paragraphs[0].add_run().add_picture(BytesIO(png("blue")))
    logo._inline.docPr.set("descr", r"C:\Users\SECRET\logo.png")
    header, whole = with_header(tmp_path, "".join(fields), theirs)
    assert b"SECRET" not in whole and png("blue") in whole
    assert "".join(header._element.xpath(".//w:t/text()")) == "Board paper one, two, 43"
    codes = "".join(header._element.xpath(".//w:instrText/text() | .//@w:instr"))
    assert codes == ' = PAGE - 1 HYPERLINK "https://example.org/a/b"'
    marks = Counter(header._element.xpath(".//@w:fldCharType"))
    assert marks["begin"] == marks["separate"] == marks["end"] == 2 + (field is complex_field)


@pytest.mark.parametrize("binding", ["mirrorMargins", "gutterAtTop"])
def test_tables_and_figures_leave_room_for_the_binding(tmp_path, binding):
    theirs = docx.Document()
    theirs.sections[0].gutter = Pt(72)
    theirs.settings.element.insert(0, parse_xml(f"<w:{binding} {nsdecls('w')}/>"))
    theirs.save(path := tmp_path / "house.docx")
    document = opened(full_report(), path)
    (page,) = document.sections
    room = page.page_width - page.left_margin - page.right_margin
    room -= page.gutter if binding == "mirrorMargins" else 0
    assert page.gutter == Pt(72) and document.settings.element.xpath(f"w:{binding}")
    assert max(shape.width for shape in document.inline_shapes) == pytest.approx(room, abs=Pt(1))
    assert sum(column.width for column in document.tables[0].columns) <= room + Pt(1)


def rewritten(path, old, new):
    with ZipFile(LIBREOFFICE) as source, ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return path


def test_a_word_template_serves_as_well(tmp_path):
    template = rewritten(tmp_path / "house.dotx", b"document.main+xml", b"template.main+xml")
    assert word(full_report(), template) == word(full_report(), LIBREOFFICE)


def test_a_file_that_is_no_word_file_is_refused(tmp_path, monkeypatch):
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "book.xlsx")
    (tmp_path / "empty.docx").touch()
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (tmp_path / "cut.docx").write_bytes(LIBREOFFICE.read_bytes()[:3000])
    ZipFile(tmp_path / "text.odt", "w").close()
    rewritten(tmp_path / "broken.docx", b"</w:styles>", b"")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} cannot be read as a Word file"):
            WordExporter(style=str(path))
    monkeypatch.setattr(house, "MAX_BYTES", 12_000)
    with pytest.raises(InputError, match="unpacks to over 12,000 bytes"):
        WordExporter(style=str(LIBREOFFICE))
