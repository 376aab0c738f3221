import subprocess
import sys

from tests.publish.samples import code, contents_of, save

TELL = """
    import os
    from reportkit.analyst import tell_analyst
    tell_analyst(os.environ["PRIVATE"].split())
"""


def test_private_words_reach_the_terminal_and_change_no_file(here, cli, monkeypatch):
    save(here / "tell.ipynb", code("", "parameters"), code(TELL))
    printed = {}
    for out, words in (("told", "xyzzy"), ("silent", "")):
        monkeypatch.setenv("PRIVATE", words)
        printed[out] = cli("run", "tell.ipynb", "--out", out, "--format", "html", "-q")[1]
    assert printed["told"].count("xyzzy") == 1 and "For you alone" not in printed["silent"]
    assert contents_of(here / "told") == contents_of(here / "silent")


def test_a_notebook_that_tells_or_calls_run_saves_no_private_word(here, monkeypatch):
    monkeypatch.setenv("PRIVATE", "xyzzy")
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # with it, ipykernel leaves descriptor 2 alone
    save(here / "tell.ipynb", code("", "parameters"), code(TELL))
    call = "import reportkit\nreportkit.run('tell.ipynb', formats='html')"
    save(here / "outer.ipynb", code(TELL), code(call))
    arguments = "-m", "papermill", "outer.ipynb", "saved.ipynb", "-k", "python3", "-l", "python"
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("xyzzy") == 1, done.stderr
    assert "xyzzy" not in (here / "saved.ipynb").read_text("utf-8")
