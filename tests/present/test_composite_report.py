"""The template's cells, run in this process for speed, and once through the real command."""

import json
import runpy
from functools import partial
from itertools import pairwise

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from reportkit.blocks import Comparison, Dataset, Figure, KeyFigures, Prose, Summaries, Table
from reportkit.bundled import INPUTS, TEMPLATES
from reportkit.present.maps.geometry import border, lay_flat
from reportkit.present.maps.shading import SHADES

NAME = "quartile-certainty"
CELLS = [c for c in nbformat.read(TEMPLATES / f"{NAME}.ipynb", 4).cells if c.cell_type == "code"]
DEATHS = {"deaths": {"events": "y", "trials": "n", "better": "lower"}}


@pytest.fixture
def report(blocks_of):
    return partial(blocks_of, NAME, draw=False, draws=400, method="published")


def of_kind(blocks, kind):
    return [block for block in blocks if isinstance(block, kind)]


def words(blocks):
    return " ".join(paragraph for block in of_kind(blocks, Prose) for paragraph in block.paragraphs)


def figure(blocks, name):
    return next(block for block in of_kind(blocks, Figure) if block.name == name)


def table_of(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "units.csv", index=False)
    return {"data": folder / "units.csv", "unit": "id", "measures": DEATHS}


@pytest.fixture(scope="module")
def published(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    done = command("run", NAME, "--out", folder, "--edition", "publish,audit,teach")
    assert done.returncode == 0, done.stderr
    return folder


def test_the_example_runs_through_the_command_in_every_edition(published):
    ranks = pd.read_csv(published / "ranks.csv")
    results = json.loads((published / "manifest.json").read_text())["results"]
    assert results["share_certain"] == pytest.approx((ranks["p_quartile"] >= 0.8).mean())
    assert results["mean_rank_width"] == pytest.approx(
        (ranks["rank_high"] - ranks["rank_low"]).mean()
    )
    pages = {
        name: (published / f"{name}.html").read_text() for name in ("report", "audit", "teach")
    }
    for page in pages.values():
        assert f"{ranks['certain'].sum()} of the 120 districts" in page
        assert "Simulated data" in page
    assert "from the file to its score" in pages["audit"]
    assert "FAILED" not in pages["audit"]
    assert ["Exercise 3" in page for page in pages.values()] == [False, False, True]


def test_the_example_is_what_its_generator_writes(tmp_path):
    folder = INPUTS / "simulated-districts"
    runpy.run_path(str(folder / "generate.py"))["write"](tmp_path)
    for path in tmp_path.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(folder / path.name))


def test_a_group_in_focus_gets_a_map_a_chart_and_a_sentence(report):
    example = report(focus="North")
    ranks = pd.DataFrame(of_kind(example, Dataset)[0].columns)
    north = ranks[ranks["group"] == "North"]
    assert sorted(figure(example, "group-map").data["unit"]) == sorted(north["unit"])
    assert figure(example, "group-map").headline.startswith(f"{north['certain'].sum()} of the")
    assert len(figure(example, "within-group").data["unit"]) == len(north)
    assert f"{len(north)} districts" in words(example)


def test_the_map_uses_every_shade_and_they_differ_in_lightness(published):
    image = Image.open(published / "figures/map.png").convert("RGB")
    pixels = np.asarray(image) / 255
    for shade in SHADES:
        assert (np.abs(pixels - to_rgb(shade)).max(axis=-1) < 0.03).mean() > 0.02
    luminance = [np.array(to_rgb(shade)) ** 2.2 @ [0.2126, 0.7152, 0.0722] for shade in SHADES]
    assert all((light + 0.05) / (dark + 0.05) > 1.45 for light, dark in pairwise(luminance))


def test_each_parameter_of_the_analysis_changes_some_output(report, tmp_path):
    given = table_of(
        tmp_path, id=list("PQRST"), label=list("abcde"), n=200, y=[3, 9, 20, 41, 30], size=9000
    )
    changes = {"name": "label", "exclude": "P", "where": "y>5", "method": "calibrated", "seed": 1}
    changes |= {"level": 0.6, "draws": 500, "suppress_below": 5, "focus": "Q", "order": "name"}
    changes |= {"title": "T", "noun": "ward", "simulated": True, "source": "S", "group": "label"}
    given["measures"] = {"deaths": DEATHS["deaths"] | {"better": "higher"}}

    def outputs(**change):
        blocks = report(**given | change)
        return [block.model_dump() for block in blocks if not isinstance(block, Summaries)]

    plain = outputs()
    assert [name for name, value in changes.items() if outputs(**{name: value}) == plain] == []


def test_equal_units_support_no_ranking_and_no_shapes_means_no_map(report, tmp_path):
    blocks = report(**table_of(tmp_path, id=[f"u{n}" for n in range(10)], n=100, y=20))
    assert "These data support no ranking of the 10 units." in words(blocks)
    assert "placed first" not in words(blocks)
    assert "map" not in words(blocks).lower()
    assert "map" not in [block.name for block in of_kind(blocks, Figure)]


def test_delaware_gets_a_map_and_no_claim_about_quarters(report, tmp_path):
    given = table_of(tmp_path, FIPS=[10001, 10003, 10005], n=5000, y=[450, 300, 440])
    blocks = report(**given | {"unit": "FIPS"})
    assert "First place clearly goes to unit 10003" in words(blocks)
    assert "certainty in one quarter" not in words(blocks)
    (pairs,) = of_kind(blocks, Comparison)
    beats = pd.DataFrame(pairs.chances, pairs.names, pairs.names)["10001"]
    assert beats["10003"] > 0.99 and 0.3 < beats["10005"] < 0.9
    assert "10003, 1;" in figure(blocks, "map").description
    assert not any("Quarter" in c.label for t in of_kind(blocks, Table) for c in t.columns)


def test_a_lone_county_a_county_with_no_shape_and_one_with_no_data_are_all_marked(report, tmp_path):
    codes = [11001, 51515, 2013, 15001, *range(51001, 51013, 2)]
    states = ["DC", "VA", "AK", "HI", *["VA"] * 6]
    deaths = pd.array([*range(30, 120, 10), None], "Int64")
    given = table_of(tmp_path, FIPS=codes, state=states, n=900, y=deaths)
    blocks = report(**given | {"unit": "FIPS", "group": "state", "focus": "DC"})
    assert "no outline on the map: 51515." in words(blocks)
    assert "DC has one unit" in figure(blocks, "group-map").headline
    assert "1 unit has no usable figure" in words(blocks)
    league = next(t for t in of_kind(blocks, Table) if t.caption.startswith("All 10"))
    cells = {column.label: column.cells for column in league.columns}
    assert "51011 ‡ no data" in cells["Unit"]
    assert cells["Rank in state"][cells["Unit"].index("11001")] == "only one"
    assert "02013" in figure(blocks, "map").data["unit"]


def test_model_based_survey_measures_are_explained(report, shared):
    blocks = report(data=shared / "data/as_saved/chr_2020_virginia.xlsx")
    assert "they come from a model" in words(blocks)
    assert "of the 133 official ranks" in figure(blocks, "within-group").subtitle
    checks = next(t for t in of_kind(blocks, Table) if t.caption.startswith("Checks"))
    assert "133 of 133" in checks.notes[0]


def test_a_thinned_wonder_count_under_ten_is_never_printed(report, tmp_path):
    lines = ['"Notes"\t"County"\t"County Code"\tDeaths\tPopulation']
    lines += [f'\t"C{n}"\t"0100{n}"\t{10 + n}\t{7777 + n}' for n in (1, 3, 5)]
    (tmp_path / "w.txt").write_text("\n".join(lines))
    spec = {"events": "Deaths", "exposure": "Population", "better": "lower", "thin": 0.2}
    blocks = report(data=tmp_path / "w.txt", measures={"deaths": spec})
    worked = next(t for t in of_kind(blocks, Table) if "to its score" in t.caption)
    shown = dict(zip(worked.columns[0].cells, worked.columns[2].cells, strict=True))
    assert shown["y"] == "a small count, not shown" and "n" not in shown


def test_the_projection_keeps_areas_and_crosses_the_date_line():
    def cell(west, south):
        return [np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float) + np.array([west, south])]

    flat = lay_flat({"a": cell(179, 0), "b": cell(-180, 59.5)}, us_counties=False)
    x, y = np.array([flat[code][0] for code in "ab"]).transpose(2, 0, 1)
    areas = (x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(axis=1)
    assert areas[1] / areas[0] == pytest.approx(0.5, rel=0.01)
    assert np.ptp(x) < 0.1
    assert sum(len(line) - 1 for line in border(cell(0, 0) + cell(1, 0))) == 6


def test_the_monte_carlo_error_of_a_chance_counts_pairs_of_draws(report):
    assert "an error of at most 2.5 percentage points" in words(report(draws=800))


def test_identical_units_in_groups_share_one_rank_and_no_group_stands_out(report, tmp_path):
    ids, groups = [f"u{n}" for n in range(10)], np.resize(["East", "West", "North"], 10)
    blocks = report(**table_of(tmp_path, id=ids, g=groups, y=20, n=100), group="g")
    assert set(of_kind(blocks, Dataset)[0].columns["expected_rank"]) == {5.5}
    assert "groups" not in [block.name for block in of_kind(blocks, Figure)]
    assert "Only 0" not in words(blocks)


def test_the_first_page_counts_the_units_with_a_suppressed_count(report, tmp_path):
    table = table_of(tmp_path, id=["P1", "P2", "P3"], y=["<5", 9, 30], n=[50, 70, 200])
    figures = of_kind(report(**table, method="calibrated"), KeyFigures)[0].figures
    assert tuple(figures[-1]) == ("1", "of 3 has a count known only as a range")
