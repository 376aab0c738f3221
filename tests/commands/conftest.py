import pytest

from reportkit.commands.main import main
from tests.publish.samples import code, save, text

RANKING = """
    import csv
    from reportkit.blocks import Dataset, Prose, Results, Summaries
    from reportkit.parameters import Parameters
    from reportkit.release.model import Release, Result, Unit
    from reportkit.release.terms import Display, Terms

    with open(data, encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    ranks = {"unit": [row["id"] for row in rows], "name": [row["town"] for row in rows]}
    ranks["estimate"] = [float(row["score"]) * factor for row in rows]
    if group:
        ranks["group"] = [row[group] for row in rows]
    display(Dataset(name="ranks", title="Ranks", columns=ranks))
    display(numbers := Results(values={"units": len(rows)}))
    release = Release(
        Terms(Parameters(), Display("score", 1, 1, "")),
        "Towns",
        [Unit(row["id"], row["town"], row["town"], row.get(group, "")) for row in rows],
        [],
        [Result(row["id"], 0, "", True, float(row["score"])) for row in rows],
        *([], [], [], [], "", numbers),
    )
    display(Summaries(values=release.saved()))
    display(Prose(style="finding", paragraphs=[f"There are {len(rows)} towns."]))
    display(Prose(style="caution", paragraphs=["Towns differ in size."]))
"""
TOWNS = "id,town,region,score\n01001,Ash,North,1.5\n../x,Elm,North,2.5\nCON,Elm,南,3.5\n"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory with a small table and a notebook that ranks it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "towns.csv").write_text(TOWNS, "utf-8")
    parameters = 'data = None\nunit = "id"\nname = "town"\ngroup = None\nfactor = 1.0'
    save(tmp_path / "own.ipynb", code(parameters, "parameters"), text("## Rank"), code(RANKING))
    return tmp_path


@pytest.fixture
def cli(capsys):
    """The command in this process, which saves its start-up: (status, what it printed)."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return run
