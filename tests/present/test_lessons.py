import re

import nbformat
import numpy as np
import pandas as pd
import pytest

from reportkit.blocks import MIME
from reportkit.present.lessons import shrinkage, wobble

# What each lesson's answers must say, from the papers or from theory.
ANSWERS = {
    "why-ranks-wobble": [r"A is the best in 2\.\d%", r"In \d+% of", r"move 6\.[5-8] places"],
    "shrinkage": [
        "these clinics it is smallest at τ = \\d, .* smallest at τ = 4, and the true τ is 4",
        "about 123 cycles",
        "is 1 \\+ 24 × ½ = 13.0",
        r"closer in 9\d%",
    ],
    "audit-a-table": [
        "needs 639",
        "should be 59.*should be 90",
        "Clinic G",
        "within 0.0",
        "I and J",
    ],
}


@pytest.mark.parametrize("lesson", ANSWERS)
def test_a_lesson_runs_in_a_kernel_and_folds_its_answers(command, tmp_path, lesson):
    done = command("run", lesson, "--out", tmp_path, "--edition", "teach", "--format", "html")
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(tmp_path / "report.ipynb", 4).cells
    answers = [c.outputs[0].data for c in cells if "answer" in c.metadata.get("tags", [])]
    for answer, wanted in zip(answers, ANSWERS[lesson], strict=True):
        assert "<details>" in answer["text/html"]
        assert re.search(wanted, " ".join(answer[MIME]["paragraphs"]))
    page = (tmp_path / "teach.html").read_text()
    assert ("Simulated data" in page) == (lesson != "audit-a-table")


def explorers():
    rng = np.random.default_rng(0)
    three = pd.DataFrame({"rate": [4, 5, 6], "error": [0.5, 1, 1.5]}, index=["A", "B", "C"])
    draws = pd.DataFrame(rng.normal(three["rate"], three["error"], (2000, 3)), columns=three.index)
    clinics = pd.DataFrame({"cycles": [10, 100, 1000], "rate": [0.5, 0.2, 0.3], "truth": 0.28})
    return {
        "draws": lambda: wobble.draw_by_draw(three, draws),
        "years": lambda: wobble.year_on_year(20, 0.05, seed=1),
        "pull": lambda: shrinkage.pull(clinics.assign(noise=0.2 / clinics["cycles"]), 0.27),
    }


@pytest.mark.parametrize("name", explorers())
def test_each_slider_redraws_at_both_ends(name):
    explorer = explorers()[name]()
    for control in explorer.sliders.values():
        pictures = set()
        for end in (0, len(control.options) - 1):
            control.index = end
            pictures.add(explorer.picture.value)
        assert len(pictures) == 2
    bundle, _ = explorer._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle and "<img" in bundle["text/html"]


def test_the_sliders_show_what_the_lessons_claim():
    pull = explorers()["pull"]()
    pull.sliders["points"].value = 0
    assert pull.block.data["shrunk"] == pytest.approx([27] * 3)

    def moved(patients, spread):
        data = wobble.two_tables(20, 0.05, 1, patients, spread).data
        return np.abs(np.subtract(data["this_year"], data["next_year"])).mean()

    assert moved(50_000, 80) < 1 < 4 < moved(50_000, 0)


@pytest.mark.parametrize("seed", [1998, 1])
def test_the_wobble_picture_shows_the_moves_that_the_answer_gives(seed):
    answer = " ".join(wobble.more_patients(20, 200, 0.05, seed).paragraphs)
    sliders = wobble.year_on_year(20, 0.05, seed).sliders
    assert "20,000" in dict(sliders["patients"].options) and "20" in dict(sliders["spread"].options)
    pictures = [wobble.two_tables(20, 0.05, seed, n, s) for s in (0, 20) for n in (200, 20_000)]
    moves = [np.abs(np.subtract(*picture.data.values())).mean() for picture in pictures]
    assert [f"{move:.1f}" for move in moves] == re.findall(r"\d+\.\d", answer)
    assert all(f"moves {m:.1f} places" in p.headline for m, p in zip(moves, pictures, strict=True))


def test_the_smallest_miss_is_the_one_that_the_slider_shows():
    rng = np.random.default_rng(2009)
    clinics = pd.DataFrame({"cycles": np.geomspace(10, 1000, 25).astype(int)})
    clinics["truth"] = rng.normal(0.27, 0.04, 25)
    clinics["rate"] = rng.binomial(clinics["cycles"], clinics["truth"]) / clinics["cycles"]
    clinics["noise"] = 0.27 * 0.73 / clinics["cycles"]
    headlines = {tau: shrinkage.pulled(clinics, 0.27, tau).headline for tau in (2, 3, 4, 5)}
    shown = {tau: float(re.search(r"by (\S+)", text)[1]) for tau, text in headlines.items()}
    (best,) = (tau for tau in shown if shown[tau] == min(shown.values()))
    answer = shrinkage.smallest_miss(clinics, 0.27, 0.04, 2009).paragraphs[0]
    assert f"τ = {best}, where it is {shown[best]:.2f}" in answer
