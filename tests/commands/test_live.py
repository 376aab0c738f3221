"""A template in a kernel that the user keeps, with its cells run again and in any order."""

import sys

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from reportkit.analyst import LISTENING
from reportkit.blocks import MIME, Dataset, Prose
from reportkit.commands.notebooks import find_template
from reportkit.publish.request.template import is_parameters, source_of
from tests.publish.samples import full_report

CELL = source_of(next(filter(is_parameters, find_template("expected-rank").cells)))
FIRST_STEP = (
    'from reportkit import steps\nsettings = steps.from_notebook("expected-rank", globals())'
)
READ = "table = steps.read_units(settings)"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    config = Config({"HistoryManager": {"enabled": False}})
    return InteractiveShell(config=config, ipython_dir=str(tmp_path))


def run_all(shell, *cells):
    """On past any failure, as Run All can go. True if there was none."""
    return [shell.run_cell(cell, store_history=True).success for cell in cells] == [True] * len(
        cells
    )


@pytest.mark.parametrize(
    "mistake",
    ["level = 95", "levle = 0.8", "sead = 7", "keap = []", "suppress = 10", 'events = "absent"'],
)
def test_a_mistake_leaves_no_result_of_the_run_before(shell, mistake):
    assert run_all(shell, CELL, FIRST_STEP, READ, "before = table")
    assert not run_all(shell, f"{CELL}\n{mistake}", FIRST_STEP, READ)
    assert "table" not in shell.user_ns and "before" in shell.user_ns
    assert run_all(shell, CELL, FIRST_STEP, READ) and len(shell.user_ns["table"]) == 13


def test_a_line_that_is_deleted_stops_counting(shell):
    assert run_all(shell, f"{CELL}\nsum = True", FIRST_STEP, "assert sum([1, 2]) == 3", FIRST_STEP)
    assert shell.user_ns["settings"].sum
    assert run_all(shell, CELL, "assert sum([1, 2]) == 3", FIRST_STEP)
    assert not shell.user_ns["settings"].sum


def test_the_user_s_own_table_is_read_as_it_stands_and_kept(shell):
    shell.user_ns["table"] = frame = pd.DataFrame(
        {"y": [1, 5, 9], "n": 40}, pd.Index(["01", "02", "03"], name="id")
    )
    cell = f"{CELL}\ndata = table\nunit, events, trials, better = 'id', 'y', 'n', 'lower'"
    for units in (["01", "02", "03"], ["01", "02", "03", "04"]):
        assert run_all(shell, cell, FIRST_STEP, "read = steps.read_units(settings)")
        assert shell.user_ns["read"].units["unit"].tolist() == units
        frame.loc["04"] = 2, 40


def test_a_long_table_is_whole_in_a_live_kernel_and_short_in_a_published_notebook(monkeypatch):
    def previews():
        outputs = [o["data"] for cell in full_report(500)["cells"] for o in cell.get("outputs", ())]
        (table,) = (o for o in outputs if o.get(MIME, {}).get("searchable"))
        words = Prose(paragraphs=["See ranks.csv."]).preview()
        return table, words + Dataset(name="ranks", title="R", columns={"a": ["<x>"]}).preview()

    table, words = previews()
    assert table["text/html"].count("█") == 500 and "<img" not in table["text/html"]
    assert "the rows of ranks.csv are" in words and "&lt;x&gt;" in words
    monkeypatch.setenv(LISTENING, "somewhere")
    table, words = previews()
    assert table["text/html"].count("█") == 60 and "Run the notebook" in table["text/html"]
    assert "In this notebook" not in words and "&lt;x&gt;" not in words
