"""Figures as they are drawn. Every table but New York's is simulated."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.text import Text
from scipy.special import expit

from reportkit import steps
from reportkit.models import Posterior
from reportkit.present import figure, figures, maps, tables
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.labels import Label
from reportkit.ranks.change.result import rank_change
from reportkit.ranks.index import rank_composite
from reportkit.ranks.ranking import rank
from reportkit.text import say

COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 400}
ADJUSTED = COUNTS | {"expected_rate": "risk"}
INDEX = {"unit": "id", "draws": 400, "method": "published"} | {
    "measures": {"deaths": {"events": "y", "trials": "n", "better": "lower"}}
}

CUT = "An arrow marks what runs off it"


def hospitals(units=24, seed=0):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(300, 900, units)
    return pd.DataFrame(
        {
            "id": [f"Hospital number {unit:03}" for unit in range(units)],
            "region": np.resize(["North", "South", "West"], units),
            "n": sizes,
            "y": rng.binomial(sizes, expit(rng.normal(-2.5, 0.25, units))),
            "risk": rng.uniform(6, 9, units),
        }
    )


def with_one_case(frame, died=1):
    frame.loc[0, ["n", "y"]] = 1, died
    return frame


def two_years(earlier, later):
    return pd.concat([earlier.assign(year=2020), later.assign(year=2021)])


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """Each figure's canvas, by name. None is saved as an SVG, which is slow."""
    canvases, finish = {}, figure.finish

    def keep(canvas, settings, **words):
        canvases[words["name"].removeprefix("policy-")] = canvas
        return finish(canvas, settings, **words)

    monkeypatch.setattr(figure, "finish", keep)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return canvases


def arrows(axes):
    marked = (line for line in axes.lines if isinstance(line.get_marker(), MarkerStyle | Path))
    return sum(len(line.get_xdata()) for line in marked)


def by_name(*blocks):
    return {block.name: block for block in blocks if block.kind == "figure"}


def of_values(ranking):
    flags = ranking.flags()
    yield from (figures.against_average(flags), figures.funnel_plot(flags))
    yield from (figures.plausible_values(ranking), *figures.case_mix(ranking.evidence))


def of_ranks(ranking):
    yield from (figures.three_rankings(ranking), figures.rank_intervals(ranking))
    yield figures.rank_distribution(ranking, 0)
    yield from figures.choice_of_method(ranking, steps.by_other_method(ranking))


def of_one_measure(ranking):
    rest = figures.pairwise(ranking), figures.rankability(ranking.model)
    return by_name(*of_values(ranking), *of_ranks(ranking), *rest)


def of_change(result):
    rest = *figures.real_beside_chance(result), figures.histories(result)
    return by_name(*figures.changes(result), *rest)


def test_new_yorks_one_case_hospital_does_not_set_the_axis(shared, drawn):
    ranking = rank(
        shared / "data/as_saved/ny_cardiac_by_hospital.csv",
        where="Procedure=Valve or Valve/CABG;Year of Hospital Discharge=2017-2019",
        unit="Facility ID",
        events="Number of Deaths",
        trials="Number of Cases",
        expected_rate="Expected Mortality Rate",
        better="lower",
        draws=400,
    )
    block = figures.against_average(ranking.flags())
    (axes,), highs = drawn[block.name].axes, np.array(block.data["own_high"])
    end = axes.get_xlim()[1]
    assert highs.max() > 1200 and max(block.data["value"]) < end < 20
    assert arrows(axes) == (highs > end).sum() == 4
    assert f"{CUT}, for 4 facilities." in block.subtitle


@pytest.mark.parametrize("units", [24, 70])
def test_every_figure_of_values_has_an_axis_for_the_bulk(drawn, units):
    frame = with_one_case(hospitals(units))
    ranking = rank(frame, **ADJUSTED, method="published", focus=frame["id"][0])
    blocks = by_name(*of_values(ranking))
    for name, axis in {"against-average": "x", "funnel": "y", "case-mix": "x"}.items():
        axes = drawn[name].axes[0]
        assert getattr(axes, f"get_{axis}lim")()[1] < 30 and arrows(axes), name
        assert CUT in blocks[name].subtitle
    axes = drawn["against-average"].axes[0]
    keyed = (line for line in axes.lines if not line.get_label().startswith("_"))
    dots = [line.get_xdata() for line in keyed if line.get_marker() != "None"]
    true = set(blocks["against-average"].data["value"])
    assert {x for x in np.concatenate(dots) if np.isfinite(x)} < true, "no dot at a false value"
    assert max(blocks["funnel"].data["value"]) > 90, "the data keep the whole value"
    values = blocks["plausible-values"]
    assert CUT in values.subtitle and arrows(drawn[values.name].axes[0])


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_changes_have_an_axis_for_the_bulk(drawn, method):
    frame = two_years(with_one_case(hospitals(), died=0), with_one_case(hospitals(seed=1)))
    (block,) = figures.changes(rank_change(frame, **COUNTS, period="year", method=method))
    left, right = drawn["changes"].axes
    assert max(block.data["observed_change"]) == 1 and np.abs(left.get_xlim()).max() < 40
    assert arrows(left) and not arrows(right) and CUT in block.subtitle


def test_an_ordinary_table_keeps_its_whole_axis(drawn):
    blocks = by_name(*of_values(rank(hospitals(), **ADJUSTED)))
    assert not any(CUT in block.subtitle for block in blocks.values())
    assert not any(arrows(axes) for canvas in drawn.values() for axes in canvas.axes)


def test_the_bulk_is_cut_only_where_something_runs_off():
    points = np.arange(10.0)
    low, high = points - 1, np.append(points[1:], 500)
    cut = Bulk.of(low, high, points)
    assert cut.low == -np.inf and 9 < cut.high < 11 and cut.count_off(low, high) == 1
    assert Bulk.of(-high, -low, -points) == (-cut.high, np.inf)
    assert Bulk.of(low, high, points, keep=100).high > 100
    assert Bulk.of(low[-3:], high[-3:]) == Bulk.of(0 * low, 0 * low, points) == WHOLE


def assert_labels_are_clear(canvas):
    """Returns how many were drawn."""
    figure.styled(canvas.canvas.draw)()
    shown = 0
    for axes in canvas.axes:
        labels = [text for text in axes.texts if isinstance(text, Label) and text.get_visible()]
        boxes = [Text.get_window_extent(label) for label in labels]
        dots = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]
        dots += [c.get_offsets() for c in axes.collections if len(c.get_offsets()) > 1]
        for box in boxes:
            assert not any(box.padded(3).count_contains(axes.transData.transform(d)) for d in dots)
            assert canvas.bbox.padded(1).count_contains(box.corners()) == 4
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        shown += len(labels)
    return shown


def test_no_label_covers_a_point_or_another_label(drawn):
    frame = hospitals(80)
    frame.loc[:3, ["n", "y", "risk"]] = [[600, deaths, 7] for deaths in (19, 20, 20, 21)]
    ranking = rank(frame, **ADJUSTED, focus=frame["id"][:4].tolist())
    by_name(*of_values(ranking), figures.three_rankings(ranking), figures.rank_intervals(ranking))
    for name in ("expected-ranks", "rank-intervals", "against-average", "case-mix"):
        assert assert_labels_are_clear(drawn[name]) >= 4, name
    assert assert_labels_are_clear(drawn["funnel"]) >= 4


def test_the_names_of_small_neighbours_on_a_map_stay_apart(drawn, tmp_path):
    frame, corners = hospitals(4), np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    rings = [corners, *(corners / 50 + [1, step / 50] for step in range(3))]
    features = [
        {
            "type": "Feature",
            "properties": {"id": unit},
            "geometry": {"type": "Polygon", "coordinates": [ring.tolist()]},
        }
        for unit, ring in zip(frame["id"], rings, strict=True)
    ]
    shapes = tmp_path / "shapes.geojson"
    shapes.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    frame = frame.assign(y=[100, 200, 300, 400], n=1000)  # or there is no order to map
    maps.quartile_map(rank_composite(frame, **INDEX, shapes=str(shapes)))
    assert assert_labels_are_clear(drawn["map"]) == 4


def test_an_adjusted_figure_is_never_called_raw(drawn):
    frame = two_years(hospitals(64), hospitals(64, seed=1))
    blocks = of_change(rank_change(frame, **ADJUSTED, period="year"))
    assert "their own figures" in blocks["furthest-movers"].headline
    words = [text.get_text() for canvas in drawn.values() for text in canvas.findobj(Text)]
    words += [f"{b.headline} {b.subtitle} {b.description}" for b in blocks.values()]
    assert not re.search(r"\braw\b", " ".join(words), re.IGNORECASE)


def test_an_axis_of_adjusted_figures_says_so(drawn):
    ranking = rank(hospitals(), **ADJUSTED, label="mortality")
    figures.plausible_values(ranking)
    assert drawn["plausible-values"].axes[-2].get_xlabel() == "Adjusted mortality (%)"


@pytest.fixture(scope="module")
def index():
    return rank_composite(hospitals(36), **INDEX, group="region", focus="North")


@pytest.mark.parametrize(("share", "written"), [(0.7975, "79%"), (0.8, "80%"), (0.999, ">99%")])
def test_a_chance_is_rounded_as_in_the_league_table(index, drawn, share, written):
    ranking = index.assign(p_quartile=share, p_quartile_1=share)
    column = next(c for c in tables.league(ranking).columns if c.label == "Chance of quarter")
    block = figures.rank_distribution(ranking, 0)
    label = drawn["one-rank"].axes[0].texts[0]
    assert label.get_text() == column.cells[0] == written
    assert (label.get_weight() == "bold") == (share >= 0.8)
    assert f"hold {written.replace('>', 'over ')}," in block.subtitle


def test_a_rank_outside_its_interval_is_explained(index):
    why, table = say("outside-its-interval"), index.table
    inside = index.assign(group_rank_low=1, group_rank_high=12)
    assert why not in figures.within_group(inside).subtitle
    assert why in figures.within_group(inside.assign(group_rank_low=2)).subtitle

    long = rank(hospitals(70), **COUNTS).assign(rank_low=1, rank_high=70)
    other, outside = steps.by_other_method(long), long.assign(rank_low=2)
    for ranking in (long, outside):
        charts = figures.rank_intervals(ranking), figures.choice_of_method(ranking, other)[1]
        assert [why in chart.subtitle for chart in charts] == [ranking is outside] * 2

    why = say("dot-outside", dot_outside=True)
    for high in (36, 1):
        rows = table.assign(rank_low=1, rank_high=high, expected_rank=3.0)
        ranking = index.assign(**rows[["rank_low", "rank_high", "expected_rank"]])
        assert (why in figures.rank_intervals(ranking).subtitle) == (high == 1)


def test_rank_intervals_vary_by_their_data(index):
    assert "High certainty" in figures.rank_intervals(index).subtitle
    assert "one half" in figures.rank_intervals(rank(hospitals(), **COUNTS)).headline
    assert "one half" in figures.rank_intervals(rank_composite(hospitals(4), **INDEX)).headline


def test_figures_follow_a_notebooks_own_columns(index):
    ranking = rank(hospitals(), **COUNTS)
    places = np.arange(24, 0, -1)
    same = dict.fromkeys(["rank", "rank_low", "rank_high", "rank_median", "expected_rank"], places)
    edited = ranking.assign(**same, estimate=places / 100)
    blocks = by_name(*of_ranks(edited), figures.plausible_values(edited))
    assert blocks["rank-intervals"].data["unit"] == ranking.table["unit"].tolist()[::-1]
    assert blocks["rank-intervals"].headline.startswith("Of 24 units, 24 can be placed")
    three = blocks["expected-ranks"].data
    assert three["expected_rank"] == three["shrunken_rank"] == places.tolist()
    assert blocks["plausible-values"].headline == "Hospital number 023 could truly be 1st"
    assert blocks["choice-of-method"].headline.startswith("Intervals are 0.0 places wide here")
    assert "runs from 24 to 24" in blocks["one-rank"].subtitle
    assert set(figures.what_widens(index.assign(rank_low=1, rank_high=8)).data["width"]) == {7}


def test_a_posterior_with_only_draws_has_every_figure():
    class Mine(Posterior):
        def draws(self, count, seed):
            own = self.model.evidence.own
            yield np.random.default_rng(seed).normal(own.mean, 0.01, (count, len(own.mean)))

    ranking = steps.rank_units(Mine(rank(hospitals(8), **ADJUSTED).model))
    blocks = of_one_measure(ranking)
    assert len(blocks) == 10
    assert "uses the notebook's own model" in blocks["choice-of-method"].description
    values = pd.DataFrame(blocks["plausible-values"].data).query("at == 0.5")
    own = 100 * ranking.table.set_index("name")["adjusted"][values["name"]]
    assert values["value"].to_numpy() == pytest.approx(own.to_numpy(), rel=0.02)


def marks(canvas):
    """Everything that is plotted or written."""
    found = [text.get_text() for text in canvas.findobj(Text)]
    for axes in canvas.axes:
        found += [axes.get_xlim(), axes.get_ylim(), *(line.get_xydata() for line in axes.lines)]
        for each in axes.collections:
            found += [np.asarray(each.get_offsets()), *(path.vertices for path in each.get_paths())]
            found.append(getattr(each, "get_sizes", list)())
    return found


def test_no_figure_depends_on_a_withheld_count(drawn):
    def report(deaths, cases):
        frame = hospitals(8)
        frame.loc[:1, ["n", "y"]] = [[40, deaths], [cases, 1]]
        rules = ADJUSTED | {"suppress_below": 6, "focus": frame["id"][:2].tolist()}
        blocks = of_one_measure(rank(frame, **rules))
        both = two_years(hospitals(8, seed=1), frame)
        blocks |= of_change(rank_change(both, **rules, period="year"))
        assert "2 units with small counts are not shown" in blocks["funnel"].subtitle
        return {name: [block.model_dump(), marks(drawn[name])] for name, block in blocks.items()}

    np.testing.assert_equal(report(deaths=1, cases=2), report(deaths=5, cases=4))
