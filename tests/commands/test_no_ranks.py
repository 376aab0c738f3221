"""`show_ranks: no`, by a search of every file that a run writes."""

import json
import re
import zipfile

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import reportkit
from reportkit.blocks import MIME, is_about_rank
from reportkit.bundled import TEMPLATES
from reportkit.commands.main import main
from reportkit.publish.run.export import refuse_ranks

RANKS = re.compile(
    r"\b(\d+(st|nd|rd|th)|tiers?|quartiles?|(top|bottom) (quarter|half|\d+)|placed|league table"
    r"|rank intervals?|(its|expected|naive|true|mean) (rank|place)s?|ranked|p_top|p_best|pcer"
    r"|rank_(low|high|median)|\w+_rank|(guaranteed|confidence) sets?)\b",
    re.IGNORECASE,
)
NAMES = ["Elm", "Ash", "Yew", "Oak", "Fir", "Box"]
ROLES = {"unit": "ward", "events": "y", "trials": "n", "better": "lower", "draws": 200}


def wards():
    rows = pd.DataFrame({"ward": NAMES, "area": [*"NNNSSS"], "n": [900] * 5 + [20]})
    counts = {2021: [130, 90, 3, 60, 95, 9], 2022: [140, 85, 4, 55, 118, 8]}
    return pd.concat(rows.assign(year=year, y=y) for year, y in counts.items())


def words_in(path):
    """What a file says, apart from the notebook's fixed text and code."""
    if path.suffix in (".xlsx", ".docx"):
        with zipfile.ZipFile(path) as book:
            parts = [n for n in book.namelist() if re.search("sharedStrings|/document.xml$", n)]
            return " ".join(re.sub("<[^>]+>", " ", book.read(n).decode()) for n in parts)
    if path.suffix in (".html", ".svg"):
        page = BeautifulSoup(path.read_bytes(), "xml" if path.suffix == ".svg" else "html.parser")
        data = [script.text for script in page.select("script[type='application/json']")]
        for code in page.select("script, style, pre, code"):
            code.decompose()
        return " ".join([page.get_text(" "), *data, *(i.get("alt", "") for i in page("img"))])
    if path.suffix == ".ipynb":
        cells = json.loads(path.read_bytes())["cells"]
        blocks = [o["data"][MIME] for cell in cells for o in cell.get("outputs", ())]
        return json.dumps([block | {"image": "", "ranked": ""} for block in blocks]).replace(
            '"ranked": ""', ""
        )
    return "" if path.suffix == ".png" else path.read_text("utf-8")


def assert_no_ranks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    found = {
        str(path.relative_to(folder)): text[max(0, match.start() - 60) : match.end() + 40]
        for path in files
        if (match := RANKS.search(text := words_in(path)))
    }
    assert not found
    for path in (path for path in files if path.suffix == ".csv"):
        rows = pd.read_csv(path)
        assert not list(filter(is_about_rank, rows)), path
        if "name" in rows and path.stem != "excluded":
            order = [name for name in rows["name"].drop_duplicates() if name != "Box"]  # not judged
            assert order in (sorted(order), [name for name in NAMES if name in order]), path
    return files


def test_no_file_of_any_edition_has_a_rank(tmp_path):
    more = {"period": "year", "group": "area", "min_cases": 30, "suppress_below": 6, "focus": "Oak"}
    editions, out = ("publish", "audit", "teach"), tmp_path / "out"
    report = reportkit.run(
        "rank-intervals",
        wards(),
        out=out,
        formats="html",
        editions=editions,
        each="ward",
        quiet=True,
        show_ranks="no",
        **ROLES | more,
    )
    assert len(assert_no_ranks(out)) > 60
    assert report.headline.startswith("Elm and Fir are much worse than the average")
    page = BeautifulSoup((out / "report.html").read_bytes(), "html.parser")
    assert "Every ward" in [heading.text for heading in page("h2")]
    assert pd.read_csv(out / "outliers.csv")["name"].tolist() == sorted(NAMES)
    sheet = BeautifulSoup((out / "reports/elm/report.html").read_bytes(), "html.parser")
    back = [(out / "reports/elm" / link["href"]).resolve() for link in sheet.select("nav p a")]
    assert back == [out / "report.html", out / "index.html"]
    assert main(["verify", str(out / "reports/elm"), "-q"]) == 0


def test_the_search_finds_ranks_where_they_are(blocks_of):
    blocks = blocks_of("rank-intervals", wards(), draw=False, period="year", **ROLES)
    assert sum(bool(RANKS.search(block.model_dump_json())) for block in blocks) > 10


def test_a_group_may_be_called_tier(blocks_of):
    frame = wards().rename(columns={"area": "Tier"})
    given = {"period": "year", "group": "Tier", "show_ranks": "no"}
    blocks = blocks_of("rank-intervals", frame, draw=False, **ROLES | given)
    assert any(c.label == "Tier" for b in blocks if b.kind == "table" for c in b.columns)
    outputs = [{"output_type": "display_data", "data": b._repr_mimebundle_()} for b in blocks]
    cell = {"cell_type": "code", "id": "cell-1", "metadata": {}, "source": "", "outputs": outputs}
    refuse_ranks({"cells": [cell]})


def test_a_copy_that_shows_a_rank_regardless_is_stopped(tmp_path):
    notebook = nbformat.read(TEMPLATES / "rank-intervals.ipynb", 4)
    last = next(n for n, cell in enumerate(notebook.cells) if "rank_units" in cell.source)
    notebook.cells[last + 1 :] = [
        nbformat.v4.new_code_cell("tables.comparison.__wrapped__(ranking)")
    ]
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    with pytest.raises(reportkit.InputError, match=f"cell {last + 2} shows the chance"):
        reportkit.run(tmp_path / "mine.ipynb", out=tmp_path / "out", show_ranks=False, quiet=True)
    assert not (tmp_path / "out").exists()
