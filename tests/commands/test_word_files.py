import json
import shutil

import docx

from tests.commands.test_each import broken  # noqa: F401
from tests.publish.test_word import LIBREOFFICE

RUN = "run", "own.ipynb", "towns.csv", "--out", "out", "-q", "-p", "style", "house.docx"


def test_a_word_file_is_listed_linked_and_verified_and_its_house_file_is_an_input(here, cli):
    shutil.copy(LIBREOFFICE, "house.docx")
    assert cli(*RUN, "--format", "docx,html", "--edition", "publish,audit")[0] == 0
    manifest = json.loads((here / "out" / "manifest.json").read_text())
    pages = [name for name in manifest["outputs"] if name.endswith((".docx", ".html"))]
    assert pages == ["audit.html", "report.docx", "report.html"]
    assert manifest["inputs"]["house.docx"]
    assert 'href="report.docx"' in (here / "out" / "report.html").read_text("utf-8")
    assert cli("verify", "out", "--template", "own.ipynb", "-q")[0] == 0

    (here / "house.docx").write_text("Not a Word file")
    status, printed = cli(*RUN, "--format", "docx")
    assert status == 2 and "house.docx cannot be read as a Word file" in printed
    report = docx.Document(here / "out" / "report.docx")
    assert "Gesundheitsamt" in report.sections[0].header.paragraphs[0].text


def test_each_report_of_a_batch_takes_the_house_style(here, cli, broken):  # noqa: F811
    shutil.copy(LIBREOFFICE, "house.docx")
    assert cli(*RUN, "--format", "docx", "--each", "region")[0] == 0
    files = list(here.glob("out/reports/*/report.docx"))
    assert len(files) == 2
    for file in files:
        assert "Gesundheitsamt" in docx.Document(file).sections[0].header.paragraphs[0].text
    assert cli("verify", "out", "--template", "own.ipynb", "-q")[0] == 0
