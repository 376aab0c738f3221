from pathlib import Path

from reportkit.bundled import TEMPLATES
from reportkit.commands.main import COMMANDS
from reportkit.commands.notebooks import lessons
from reportkit.commands.reference import reference_page, topics
from reportkit.parameters import TEMPLATE_NAMES, Parameters


def test_the_templates_and_lessons_are_listed(cli):
    status, printed = cli("templates")
    assert status == 0
    assert all(name in printed for name in (*TEMPLATE_NAMES, *lessons()))


def test_a_template_lists_only_its_own_parameters_and_defaults(here, cli):
    composite, simple = (
        cli("templates", name)[1] for name in ("quartile-certainty", "expected-rank")
    )
    assert "covariates" in composite and "covariates" not in simple
    assert "Default: 0.9." in composite and "Default: 0.9." not in simple
    assert "factor Default: 1.0." in cli("templates", "own.ipynb")[1]
    assert cli("templates", "expected")[0] == 2


def test_the_reference_page_is_current_and_complete():
    page = Path(__file__).parents[2] / "docs" / "parameters.md"
    how = "python -m reportkit.commands.reference > docs/parameters.md"
    assert page.read_text("utf-8") == reference_page(), f"Run: {how}"
    assert sorted(n for names in topics().values() for n in names) == sorted(
        Parameters.model_fields
    )


def test_lab_copies_a_template_and_never_overwrites(here, cli, monkeypatch):
    from jupyterlab.labapp import LabApp

    launched = []
    monkeypatch.setattr(LabApp, "launch_instance", launched.append)
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")  # so that the command's setting is undone
    copy = here / "expected-rank.ipynb"
    assert cli("lab", "expected-rank", "--copy-only")[0] == 0
    assert copy.read_bytes() == (TEMPLATES / copy.name).read_bytes()
    copy.write_text("my work")
    assert "already here" in cli("lab", "expected-rank", "--no-browser")[1]
    assert copy.read_text() == "my work"
    assert launched == [[copy.name, "--no-browser"]]
    assert cli("lab")[0] == cli("lab", "own.ipynb", "--port", "8899")[0] == 0
    assert launched[1:] == [["why-ranks-wobble.ipynb"], ["own.ipynb", "--port=8899"]]
    assert "Did you mean 'rank-change'?" in cli("lab", "rank-chnage")[1]


def test_the_command_alone_prints_its_help(cli):
    status, printed = cli()
    assert status == 0 and all(name in printed for name in COMMANDS)
