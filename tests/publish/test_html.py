import re
from base64 import b64decode, b64encode
from io import BytesIO
from random import Random

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from reportkit.blocks import Dataset
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.publish.edition.imprint import Imprint, contrast_with_white
from tests.publish import samples
from tests.publish.samples import HOSTILE, code, full_report, html, notebook, output, shows, text


def soup(executed, edition="publish"):
    return BeautifulSoup(html(executed, edition), "html.parser")


def test_code_shows_only_in_the_other_editions_and_answers_are_folded():
    report = full_report()
    assert "draw(1)" not in soup(report).main.text
    assert "draw(1)" in soup(report, "audit").main.text
    lesson = soup(report, "teach")
    assert not lesson.select("details.code")[0].has_attr("open")
    answer = lesson.select_one("details.answer")
    assert "forty-two" in answer.text and not answer.has_attr("open")


def test_html_in_outputs_and_markdown_cannot_act_or_load_anything():
    active = (
        '<p onclick="x()">Kept <b>bold</b></p><script>x()</script><style>p{}</style>'
        '<a href="javascript:x()">link</a><img src="https://example.org/a.png" alt="remote">'
        '<iframe src="https://example.org"></iframe>'
    )
    shown = [output({"text/html": active}), output({"application/javascript": "x()"})]
    prose = text("<script>x()</script> [a](javascript:x()) ![local](/etc/hostname)")
    main = soup(notebook(code("", outputs=shown), prose)).main
    assert {tag.name for tag in main.find_all()} == {"div", "p", "strong", "a", "span"}
    assert [link["href"] for link in main.find_all("a")] == ["https://example.org/a.png"]
    assert "onclick" not in str(main)
    assert "<script>x()</script>" in main.text


def test_dollars_are_maths_only_where_they_are_meant_to_be():
    main = soup(notebook(text("It costs $5 or $6, and $x^2$."))).main
    assert len(main.find_all("math")) == 1
    assert "It costs $5 or $6" in main.text


def test_a_bad_formula_is_named():
    with pytest.raises(InputError, match=r"formula \\nosuch"):
        html(notebook(text(r"$\nosuch{x}$")))


def test_a_download_that_would_pass_the_size_limit_is_left_beside_the_page():
    noise = Random(1)
    large = {"x": [noise.randbytes(15_000).hex() for _ in range(300)]}
    datasets = [
        Dataset(name="large", title="Large", columns=large),
        Dataset(name="small", title="Small", columns={"name": HOSTILE}),
    ]
    page = html(notebook(shows(*datasets)))
    assert len(page.encode()) < 6_000_000
    _, beside, inside = BeautifulSoup(page, "html.parser").select("a[download]")
    assert (beside["href"], "beside this page" in beside.text) == ("large.csv", True)
    assert HOSTILE[0] in b64decode(inside["href"].partition(",")[2]).decode()


def test_two_figures_cannot_share_a_file():
    with pytest.raises(InputError, match="2 figures are named 'trend'"):
        html(notebook(shows(samples.figure(), samples.figure(headline="Another"))))


@pytest.mark.parametrize("colour", ["#FFFFFF", "#FFFF00", "#00FF7F", "#FF0000", "#000000"])
def test_text_keeps_its_contrast_whatever_the_colour(colour):
    imprint = Imprint(colour=colour)
    ink, tint = (list(bytes.fromhex(shade[1:])) for shade in (imprint.ink, imprint.tint))
    assert contrast_with_white(ink) / contrast_with_white(tint) >= 4.5


def test_a_dark_colour_is_used_as_given():
    assert Imprint(colour="#12436d").ink == "#12436d"
    assert contrast_with_white([0x76] * 3) == pytest.approx(4.54, abs=0.01)  # WCAG's own example


def test_a_logo_loses_its_metadata(tmp_path):
    (private := PngInfo()).add_text("Comment", "/home/someone")
    Image.new("RGB", (2000, 500), "red").save(tmp_path / "a.png", pnginfo=private)
    linked = '<metadata>/home/someone</metadata><image href="/home/someone/a.png"/></svg>'
    (tmp_path / "a.svg").write_text(samples.SVG.replace("</svg>", linked))
    for name in ("a.png", "a.svg"):
        imprint = Imprint.from_settings(Parameters(logo=tmp_path / name, publisher="Us"))
        assert b"someone" not in b64decode(imprint.logo.image)
        report = notebook(text("Hi"), **imprint.model_dump())
        assert soup(report).header.img["alt"] == "Logo of Us"
        assert "Us" in samples.pages(samples.pdf(report))[0]


def test_a_logo_that_is_no_picture_is_refused(tmp_path):
    (tmp_path / "logo.png").write_text("words")
    with pytest.raises(InputError, match=re.escape("logo.png is not a PNG")):
        Imprint.from_settings(Parameters(logo=tmp_path / "logo.png"))


def test_a_plain_picture_takes_its_description_from_the_cell_or_the_section():
    Image.new("RGB", (20, 10)).save(saved := BytesIO(), "JPEG")
    cell = code("", outputs=[output({"image/jpeg": b64encode(saved.getvalue()).decode()})])
    described = cell | {"metadata": {"alt": "A black oblong"}}
    images = soup(notebook(text("## Trend"), cell, described)).main.find_all("img")
    assert [image["alt"] for image in images] == ["A chart for 'Trend'", "A black oblong"]


def test_a_notebook_that_papermill_ran_is_exported_with_no_path():
    cells = (
        code('data = "/home/me/a.csv"', "parameters"),
        code('data = "C:/me/b.csv"', "injected-parameters"),
    )
    page = html(notebook(*cells), "audit")
    assert "a.csv" in page and "b.csv" in page and "/me/" not in page
