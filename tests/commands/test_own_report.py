"""`text`, `omit` and `status` through the real command."""

import json

from tests.publish.samples import code, save

WORDS = """\
# Foreword
All {{ units }} wards, with {{ rankability }} real.
# main: finding
Our own finding.
# each: finding
{{ name }} is {{ rank }}.
# commentary
Dear {{ name }}.
# case-mix
Age was not allowed for.
# title
Falls
"""


def test_a_batch_takes_the_words_and_verifies(command, tmp_path):
    (tmp_path / "falls.csv").write_text("ward,falls,stays\n*Ash* Ward,10,400\nElm,60,400\n")
    (tmp_path / "words.md").write_text(WORDS)
    (tmp_path / "falls.yaml").write_text(
        "{template: expected-rank, data: falls.csv, unit: ward, events: falls, trials: stays, "
        "better: lower, text: words.md, status: Embargoed, omit: [Comparing any two]}"
    )
    done = command(
        "run", "falls.yaml", "--each", "ward", "--format", "html", "--out", "out", cwd=tmp_path
    )
    assert done.stdout.startswith("Our own finding."), done.stderr
    assert "under commentary print {{ name }}" in done.stdout
    folder = tmp_path / "out"
    main, index, ash = (
        (folder / name).read_text("utf-8")
        for name in ("report.html", "index.html", "reports/ash-ward/report.html")
    )
    assert all('aria-label="Notice">Embargoed' in page for page in (main, index, ash))
    assert "Dear" not in main and "Comparing any two" not in main and "<h1>Falls</h1>" in main
    assert not list(folder.glob("figures/pairwise.*"))
    for words in (
        "All 2 wards, with 9",
        "Dear *Ash* Ward.",
        "Age was not allowed for.",
        ">Falls</p>",
    ):
        assert words in ash
    assert "*Ash* Ward is 1st (95% rank interval 1)." in index
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["headline"] == "Our own finding." and len(manifest["inputs"]["words.md"]) == 64

    (tmp_path / "words.md").write_text(WORDS.replace("Dear", "To"))
    done = command("verify", "out/reports/ash-ward", cwd=tmp_path)
    assert done.returncode == 1 and "The input words.md differs" in done.stdout
    (tmp_path / "words.md").write_text(WORDS)
    # In a kernel of its own, with no other report before it.
    assert command("verify", "out/reports/elm", cwd=tmp_path).returncode == 0


def test_a_notebook_of_ones_own_has_a_file_to_start_from(command, tmp_path):
    shown = """
        from reportkit.blocks import Prose, Results
        display(Prose(style="finding", paragraphs=["A --> B"]), Results(values={"days": 1250}))
    """
    save(tmp_path / "mine.ipynb", code("", "parameters"), code(shown))
    start = command("templates", "mine.ipynb", "--text", cwd=tmp_path).stdout
    assert "{{ days }}  1,250" in start and "# finding\n<!-- A -- > B -->" in start
    assert "# league" not in start and "--each" not in start
