"""The lessons' checks, their claims over many seeds, and their figures.

REPORTKIT_SEEDS sets how many seeds each lesson is run on.
"""

import ast
import os
import re
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import ndtr

from reportkit import InputError
from reportkit.blocks import Figure, Prose
from reportkit.commands.notebooks import lessons
from reportkit.papers import dutch_ivf
from reportkit.present.lessons import figures, widgets
from reportkit.present.lessons.checks import NotYet, check, exercises
from reportkit.stats.pairwise import normal_expected_ranks
from tests.present.lesson_answers import RIGHT, SLIPS

SEEDS = [0, 20231234567, *range(1, int(os.environ.get("REPORTKIT_SEEDS", 12)) - 1)]
CELLS = {name: nbformat.read(path, 4).cells for name, path in lessons().items()}


def grade_id(cell):
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def take(lesson, seed=None, functions=None, edits=None, repeats=1):
    """Run a lesson here, with a student's own `functions`. Return its names, and what it shows."""
    names, shown, answers = {}, [], {}
    for cell in (cell for cell in CELLS[lesson] if cell.cell_type == "code"):
        source = cell.source
        for old, new in (edits or {}).items():
            source = source.replace(old, new)
        *steps, last = ast.parse(source).body
        for _ in range(repeats):
            exec(compile(ast.Module(steps, []), lesson, "exec"), names)
            value = (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)
        shown.append(value)
        if isinstance(value, Prose):
            answers[grade_id(cell).removesuffix("-figures")] = " ".join(value.paragraphs)
        if "parameters" in cell.metadata.get("tags", []) and seed is not None:
            names["seed"] = seed
        if grade_id(cell) in (functions or {}):
            names[grade_id(cell)] = functions[grade_id(cell)]
    explorers = [each for each in shown if hasattr(each, "sliders")]
    return SimpleNamespace(**names, shown=shown, answers=answers, explorers=explorers)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(widgets, "Explorer", lambda *_, **__: None)
    monkeypatch.setattr(figures, "funnel", lambda *_, **__: None)


@pytest.fixture
def unrendered(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def hint_for(name, function):
    with pytest.raises(NotYet) as refusal:
        check(name, function)
    return str(refusal.value)


# The checks


def test_every_exercise_has_a_check_and_every_check_an_exercise():
    sources = "\n".join(cell.source for cells in CELLS.values() for cell in cells)
    checked = re.findall(r'^check\("(\w+)", \1\)$', sources, re.MULTILINE)
    assert checked == list(exercises()) == list(RIGHT) == list(SLIPS)
    assert len(checked) == sources.count("### BEGIN SOLUTION")


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("lesson", CELLS)
def test_other_right_answers_pass_and_serve_the_rest_of_the_lesson(lesson, unrendered, capsys):
    own = [name for name in map(grade_id, CELLS[lesson]) if name in RIGHT]
    for turn in range(max(len(RIGHT[name]) for name in own)):
        functions = {name: RIGHT[name][turn % len(RIGHT[name])] for name in own}
        taken = take(lesson, functions=functions)
        assert capsys.readouterr().out.count("Right: ") == len(own)
        tables = [each for each in taken.shown if isinstance(each, pd.DataFrame)]
        assert tables and not any(table.isna().any(axis=None) for table in tables)


@pytest.mark.parametrize("name", SLIPS)
def test_each_usual_slip_gets_its_own_hint(name):
    given = {words: hint_for(name, slip).split("\n")[0] for words, slip in SLIPS[name].items()}
    assert {words: hint for words, hint in given.items() if words not in hint} == {}
    cases = exercises()[name]["cases"]
    assert {slip["hint"] for case in cases for slip in case.get("slips", ())} <= {*given.values()}


@pytest.mark.parametrize("name", RIGHT)
def test_a_check_refuses_a_near_miss_and_a_remembered_result(name):
    right, first = RIGHT[name][0], []
    assert exercises()[name]["hint"] in hint_for(name, lambda *a: np.array(right(*a)) * 1.03 + 0.01)

    def remembered(*arguments):
        first.append(right(*arguments))
        return first[0]

    hint_for(name, remembered)
    assert len(first) == 2


def test_a_check_helps_with_the_slips_of_any_exercise():
    def blank(rate, weight, average):
        raise NotImplementedError

    def spoiling(rate, weight, average):
        rate -= (1 - weight) * (rate - average)
        return rate

    assert "in place of the line `raise" in hint_for("shrink", blank)
    assert "End it with `return`" in hint_for("shrink", lambda *_: None)
    assert "changes an array" in hint_for("shrink", spoiling)
    assert "should return one rate for each clinic" in hint_for("shrink", lambda *_: "0.3 or so")
    assert "Yours is a single value" in hint_for("shrink", lambda *_: 0.3)
    with pytest.raises(ZeroDivisionError, match="tried it with rate="):
        check("shrink", lambda *_: 1 / 0)
    with pytest.raises(InputError, match="Did you mean 'shrink'"):
        check("shrnk", blank)


def test_a_check_gives_away_no_result_and_no_warning(recwarn):
    hint = hint_for("own_weight", lambda tau, error: np.zeros(3))
    assert set(numbers(hint)) == {0, 1, 0.02, 0.04, 0.12}  # her result, the hint's, and the case
    assert check("headline_share", RIGHT["headline_share"][1]) is None and not recwarn


# The claims. A share is asserted where a lesson says "tends to" or "most".


def test_why_ranks_wobble_over_many_seeds(undrawn):
    tops, doubted = set(), []
    for seed in SEEDS:
        it = take("why-ranks-wobble", seed)
        assert it.chances == pytest.approx([0.026, 0.275, 0.698], abs=0.02)  # by integration
        a_best, _, _, _, _, c_worst = numbers(it.answers["best-and-worst"])
        assert (a_best, c_worst) == pytest.approx((2.6, 9.1), abs=0.3)
        assert it.headline_share(it.deaths) > 0.97
        few, many, few_unlike, many_unlike = numbers(it.answers["more-patients"])[2::3]
        assert few == many == 6.7 and many_unlike < 1.5 < 5 < few_unlike
        _, _, paper_to, _, our_to = it.intervals.iloc[0]
        assert paper_to < 20  # it rules out a place that it should not
        doubted.append(our_to > paper_to)
        tops.add(tuple(it.year.index))
    assert len(tops) == len(SEEDS) and np.mean(doubted) > 0.9


def test_shrinkage_over_many_seeds(undrawn):
    best, small_ends = [], []
    for seed in SEEDS:
        it = take("shrinkage", seed)
        ours = normal_expected_ranks(it.shrunk, it.weight * it.error**2)
        assert it.ranks["expected"].to_numpy() == pytest.approx(ours, abs=0.02)
        assert it.many["expected"].mean() < it.many["naive"].mean()
        assert 0.4 < it.rankability(it.tau, it.error) < 0.5
        small, large = it.shrink(it.two["rate"], it.trust, it.average)
        assert small < large and "about 123 cycles" in it.answers["half-weight"]
        best.append(it.misses)
        small_ends.append(it.cycles[[it.rate.argmin(), it.rate.argmax()]] < np.median(it.cycles))
    assert pd.DataFrame(best).mean().idxmin() in (3, 4, 5) and np.mean(small_ends) > 0.75
    assert len({tuple(misses) for misses in best}) == len(SEEDS)
    weight = it.own_weight(1e-7, it.error)
    alike = it.pair_chances(it.shrink(it.rate, weight, it.average), weight * it.error**2)
    assert it.expected_ranks(alike) == pytest.approx([13] * 25, abs=1e-3)


def test_audit_a_table_finds_the_paper_s_slips_for_any_seed():
    clinics = set()
    for seed in SEEDS:
        it = take("audit-a-table", seed)
        clinics.add(it.yours)
        printed, right, was, now = numbers(it.answers["reply"])
        assert printed == dutch_ivf.printed_table_1()["expected_rank_as_printed"][it.yours]
        assert right == round(it.recomputed[it.yours], 1) and (was != now) == (it.yours in "IJ")
    assert len(clinics) > 5 and "change places are I and J" in it.answers["reply"]
    source = dutch_ivf.printed_table_1().drop(columns="cycles")
    source = source.rename(columns=lambda name: name.removesuffix("_as_printed"))
    assert it.table.equals(source[it.table.columns])
    assert it.pairs.equals(dutch_ivf.printed_table_2())
    assert it.counts["cycles"].equals(dutch_ivf.printed_table_1()["cycles"])
    assert it.mended[it.at_fault].tolist() == [59, 90] and it.left.max() < 0.11
    assert "for clinic G" in it.answers["rounding"] and numbers(it.answers["rounding"])[0] > 6
    assert numbers(it.answers["rounding"])[-1] == pytest.approx(91, abs=0.15)


def test_weighted_index_over_many_seeds(undrawn):
    rows = []
    for seed in SEEDS:
        it = take("weighted-index", seed)
        assert (it.values > 0).all() and np.bincount(it.assigned).tolist() == [0, 10, 10, 10, 10]
        high, more, _ = numbers(it.answers["least-certain"])
        assert high == sum(it.sure >= 0.8) < more and it.mean[0.75] < it.mean[0]
        lost = sum((it.assigned == 4) & (it.otherwise < 4))
        assert numbers(it.answers["weights"])[0] == lost
        is_edge = np.isin(it.published, [10, 11, 20, 21, 30, 31])
        groups = is_edge, np.isin(it.assigned, [2, 3]), it.people < 50_000
        rows.append([it.sure[group].mean() < it.sure[~group].mean() for group in groups])
        assert 0 < it.wrong_grants(it.quartiles, it.assigned) < 3
    assert (np.mean(rows, axis=0) > 0.7).all()


def test_funnels_over_many_seeds(undrawn):
    rows = []
    for seed in SEEDS:
        it = take("funnels", seed)
        a, b = (it.adjusted.loc[name] for name in "AB")
        assert (a["crude %"], b["crude %"]) == pytest.approx((6.3, 4.0))
        assert a["adjusted rank"] < b["adjusted rank"] and a["crude rank"] > b["crude rank"]
        assert it.expected.sum() == pytest.approx(it.observed.sum())
        assert {"A", "B"} <= set(it.outside[0.998]) and 30 < it.first < 80
        crude = it.overall * it.treated
        is_out = 2 * ndtr(-np.abs(it.observed - crude) / np.sqrt(crude)) < 0.05
        assert is_out[2:].any()
        is_a_high = is_out[0] and it.observed[0] > crude[0]
        rows.append([is_a_high, len(it.outside[0.95]) > 2, len(it.outside[0.998]) == 2])
    assert (np.mean(rows, axis=0) > 0.5).all()


@pytest.mark.parametrize("lesson", CELLS)
def test_running_a_cell_again_changes_no_number(lesson, undrawn):
    """Or the marker's run would not give the figures that the student wrote about."""
    once, twice = (take(lesson, repeats=repeats) for repeats in (1, 2))
    assert list(map(str, once.shown)) == list(map(str, twice.shown))
    assert once.answers == twice.answers


@pytest.mark.parametrize(
    ("old", "new", "a_best", "c_worst"),
    [
        ("place = 1", "place = 3", 2.6, 9.1),
        ("ranks = np.array(rank_tables(tables)", "ranks = np.array(rank_tables(-tables)", 2.6, 9.1),
        ("[4.0, 5.0, 6.0]", "[4.0, 5.0, 60.0]", 0, 0),
        ('5.0, 6.0], "error": [0.5, 1.0, 1.5]', '4.0, 4.0], "error": [1, 1, 1]', 33.3, 33.3),
    ],
)
def test_the_answer_on_best_and_worst_is_true_after_an_edit(old, new, a_best, c_worst, undrawn):
    assert any(old in cell.source for cell in CELLS["why-ranks-wobble"])
    found = numbers(take("why-ranks-wobble", edits={old: new}).answers["best-and-worst"])
    assert (found[0], found[-1]) == pytest.approx((a_best, c_worst), abs=0.3)


# The figures


@pytest.mark.parametrize("lesson", [name for name in CELLS if name != "audit-a-table"])
def test_each_slider_redraws_at_both_ends(lesson, unrendered):
    for explorer in (explorers := take(lesson).explorers):
        for control in explorer.sliders.values():
            pictures = set()
            for end in (0, len(control.options) - 1):
                control.index = end
                pictures.add(explorer.picture.value)
            assert len(pictures) == 2
        bundle, _ = explorer._repr_mimebundle_()
        assert (
            "application/vnd.jupyter.widget-view+json" in bundle and "<img" in bundle["text/html"]
        )
    assert explorers


def at(explorer, **values):
    return explorer.draw(**{name: each.value for name, each in explorer.sliders.items()} | values)


def test_the_figures_show_what_the_answers_say(unrendered):
    it = take("why-ranks-wobble", 7)
    years = [at(it.explorers[1], size=n, spread=s) for s in (0, 20) for n in (200, 20_000)]
    moves = numbers(it.answers["more-patients"])[2::3]
    assert [numbers(figure.headline)[0] for figure in years] == moves
    drawn = [np.abs(np.subtract(*figure.data.values())).mean() for figure in years]
    assert drawn == pytest.approx(moves)

    it = take("shrinkage", 7)
    shown = {tau: numbers(at(it.explorers[0], points=tau).headline)[1] for tau in it.stops}
    best, least, _ = numbers(it.answers["smallest-miss"])
    assert shown[best] == least == min(shown.values())
    assert at(it.explorers[0], points=0).data["shrunk"] == pytest.approx([27] * 25)

    it = take("weighted-index", 7)
    high = [numbers(at(it.explorers[0], size=size).headline)[0] for size in (1, 100)]
    assert high == numbers(it.answers["least-certain"])[:2]
    means = [numbers(at(it.explorers[0], shared=shared).headline)[2] for shared in (0, 75)]
    assert means == numbers(it.answers["shared-errors"])

    it = take("funnels", 7)
    _, adjusted = (each for each in it.shown if isinstance(each, Figure))
    assert set(re.findall(r"\b(?:[AB]|H\d+)\b", adjusted.headline)) == set(it.outside[0.95])
    before, after = (at(it.explorers[0], missed=it.first + n).data["ratio"] for n in (-10, 0))
    assert before[0] < before[1] and after[0] > after[1]


@pytest.mark.parametrize("lesson", CELLS)
def test_a_lesson_runs_as_a_template_and_only_its_handout_has_answers(command, tmp_path, lesson):
    editions = "--edition", "publish,audit,teach", "--format", "html"
    done = command("run", lesson, "-p", "seed", "7", "--out", tmp_path, *editions)
    assert done.returncode == 0, done.stderr
    for name in ("report", "audit", "teach"):
        page = BeautifulSoup((tmp_path / f"{name}.html").read_text("utf-8"), "html.parser")
        words = page.get_text()
        assert ("Simulated data" in words) == (lesson != "audit-a-table")
        assert not re.search("Shown only in|BEGIN SOLUTION|HIDDEN TESTS", words)
        folds = [fold for fold in page("details") if "answer" in fold.summary.get_text().lower()]
        asked = sum(cell.source.startswith("### Exercise") for cell in CELLS[lesson])
        assert len(folds) == (asked if name == "teach" else 0)
