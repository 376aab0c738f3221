"""`status` stands on every page and in every figure, beside the notice of simulated data."""

from base64 import b64decode
from io import BytesIO

import openpyxl
import pandas as pd
import pytest

from reportkit.blocks import Dataset, Title
from reportkit.errors import InputError
from reportkit.parameters import validate
from reportkit.present.figure import canvas, finish, styled
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.workbook import to_workbook
from tests.publish.samples import full_report, html, notebook, pages, pdf, shows

DRAFT = "Draft: R&D <only>, $5 or $6"
BOTH = f"{DRAFT} · Simulated data"


@pytest.mark.parametrize("own", ["", "Simulated data", BOTH])
def test_each_part_of_the_notice_is_said_once(own):
    executed = notebook(shows(Title(title="T", notice=own)), status=DRAFT, simulated=True)
    assert compose(Contents.read(executed), "publish", interactive=False).title.notice == BOTH


def test_it_is_on_the_page_and_on_every_page_of_the_pdf():
    executed = full_report(60, status=DRAFT)
    assert 'aria-label="Notice">Draft: R&amp;D &lt;only&gt;' in html(executed)
    printed = pages(pdf(executed))
    assert len(printed) > 2 and all(DRAFT in page for page in printed)


def test_every_printed_sheet_of_the_workbook_has_it():
    dataset = Dataset(name="ranks", title="Ranks", columns={"unit": ["a"]})
    content = to_workbook({"ranks.csv": dataset}, Title(title="T", notice=BOTH), Imprint())
    for sheet in openpyxl.load_workbook(BytesIO(content)):
        assert sheet.oddHeader.right.text.endswith(BOTH.replace("&", "&&"))


@styled
def stamped(**settings):
    figure, _ = canvas(2)
    words = dict.fromkeys(("name", "headline", "subtitle", "description"), "x")
    return figure, finish(figure, validate(None, settings), data=pd.DataFrame(), **words)


def test_a_figure_carries_it_whole_however_long():
    _, block = stamped(status="Draft\n only", simulated=True)
    assert "Draft only · Simulated data" in b64decode(block.image).decode()
    figure, _ = stamped(status="EMBARGOED UNTIL MONDAY " * 6, simulated=True)
    box = figure.texts[0].get_window_extent()
    assert box.x0 > 0 and box.y1 <= figure.axes[0].get_tightbbox().y0
    with pytest.raises(InputError, match="at most 160"):
        validate(None, {"status": "x" * 161})
