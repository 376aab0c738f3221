"""What users kept from release 0.2.0: their copies of its templates, and an output folder."""

import tarfile
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import reportkit
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.output.manifest import read_manifest
from tests.publish.samples import html, pages, pdf

HERE = Path(__file__).parent


@pytest.mark.parametrize("template", TEMPLATE_NAMES)
def test_a_copy_of_a_template_gives_the_numbers_of_todays(template, blocks_of):
    ours, theirs = (
        next(block.columns for block in blocks if getattr(block, "name", "") == "ranks")
        for blocks in (
            blocks_of(template, draw=False, draws=300, publish_only=True),
            blocks_of(HERE / "templates" / template, draw=False, draws=300),
        )
    )
    for column in ("rank", "rank_low", "rank_high"):
        assert theirs[column] == ours[column]


def test_a_copy_runs_in_a_kernel_and_loses_its_banners(tmp_path):
    options = {"formats": "html", "editions": "publish,audit,teach", "quiet": True}
    report = reportkit.run(
        HERE / "templates/rank-intervals.ipynb", out=tmp_path, draws=300, **options
    )
    assert len(pd.read_csv(report.folder / "ranks.csv")) == 13
    assert "Shown only in" not in (report.folder / "audit.html").read_text("utf-8")


def test_a_folder_is_read_whole_and_exported_again(tmp_path):
    with tarfile.open(HERE / "made-by-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = read_manifest(tmp_path / "report")
    assert old.is_unedited and old.to_bytes() == (tmp_path / "report/manifest.json").read_bytes()
    notebook = nbformat.read(tmp_path / "report/report.ipynb", 4)
    opening = old.headline[:40]
    assert opening in html(notebook) and opening in pages(pdf(notebook))[0]
    cards = compose(Contents.read(notebook), "publish", interactive=True).cards
    profiles = {cell for table in cards.tables for cell in table.columns[0].cells}
    assert len(cards.units) == 5 and any("Sores" in cell for cell in profiles)


def test_the_notebook_of_a_reproduction_runs_again(blocks_of, tmp_path):
    notebook, checks = (
        nbformat.read(HERE / "templates" / f"{name}.ipynb", 4)
        for name in ("expected-rank", "dutch-ivf")
    )
    notebook.cells += checks.cells
    nbformat.write(notebook, tmp_path / "kept.ipynb")
    blocks = blocks_of(tmp_path / "kept", draw=False, draws=300, method="published")
    claims = next(block.columns for block in blocks if getattr(block, "name", "") == "claims")
    assert {"reproduced", "erratum"} <= set(claims["verdict"])
