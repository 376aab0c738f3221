"""The audit edition works the results out again: it agrees, it can fail, and it can be followed."""

import ast
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from scipy.stats import poisson

from reportkit import text
from reportkit.bundled import TEMPLATES
from reportkit.likelihoods import counts
from reportkit.models import posterior
from reportkit.models.mixed import Model
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.publish.request.template import called_for
from reportkit.ranks import policy
from reportkit.stats.families import Binomial
from reportkit.stats.posterior import grid
from reportkit.stats.posterior.calibrated import CalibratedPosterior
from tests.data.test_table_shapes import BY_SEX, IN_ROWS, ITS_RATE, PARTS, STANDARDISED, case
from tests.present.test_audit_arithmetic import captioned, frame_of, near, printed

ROLES = {"unit": "id", "events": "y", "trials": "n", "better": "lower"}
ADJUSTED = ROLES | {"expected_rate": "risk", "draws": 1000}


@pytest.fixture
def audited(blocks_of):
    return partial(blocks_of, "rank-intervals", draw=False, audit_only=True)


def wards(units=24):
    """Common events, so that each expected rate is an offset."""
    rng = np.random.default_rng(1)
    n, risk = rng.integers(100, 600, units), rng.normal(-1, 0.5, units)
    y = rng.binomial(n, expit(risk + rng.normal(0, 0.3, units)))
    ids = [f"W{unit:02}" for unit in range(units)]
    return pd.DataFrame({"id": ids, "y": y, "n": n, "risk": 100 * expit(risk)})


def flipped_ranks(patch):
    patch.setattr(Model, "higher_is_better", True)


def flipped_statuses(patch):
    patch.setattr(policy, "towards_better", lambda _, sides: sides)


def offset_never_made(patch):
    patch.setattr(counts, "logit", np.zeros_like)


def offset_dropped_by_the_model(patch):
    real = grid._log_likelihood
    patch.setattr(grid, "_log_likelihood", lambda y, *more: real(replace(y, offset=None), *more))


def distribution_that_ignores_the_data(patch):
    patch.setattr(grid.LikelihoodGrid, "log_marginal", lambda _, priors: np.zeros(len(priors)))


def tail_without_the_count_itself(patch):
    real = Binomial.at_least
    patch.setattr(Binomial, "at_least", lambda self, y, *more: real(self, y + 1, *more))


def one_tailed_estimates(patch):
    real = CalibratedPosterior.interval
    patch.setattr(CalibratedPosterior, "interval", lambda self, level: real(self, 2 * level - 1))


def one_tailed_ranks(patch):
    real = posterior.summarise_posterior

    def summarise(levels, higher, level, *more):
        return real(levels, higher, 2 * level - 1, *more)

    patch.setattr(posterior, "summarise_posterior", summarise)
    interval = CalibratedPosterior.interval  # the estimates' stay right
    patch.setattr(CalibratedPosterior, "interval", lambda self, _: interval(self, 0.8))


@pytest.mark.parametrize(
    ("plant", "check"),
    [
        (flipped_ranks, "expected ranks"),
        (flipped_statuses, "grades"),
        (offset_never_made, "y, n and offsets"),
        (offset_dropped_by_the_model, "estimates"),
        (distribution_that_ignores_the_data, "log likelihood lost to the plain fit"),
        (tail_without_the_count_itself, "tail chances"),
        (one_tailed_estimates, "estimates' limits"),
        (one_tailed_ranks, ".*model_rank.*"),
    ],
)
def test_a_fault_in_the_library_stops_the_run(audited, monkeypatch, plant, check):
    plant(monkeypatch)
    with pytest.raises(ArithmeticError, match=f"numbers failed. {check}: .* against .* allowed"):
        audited(wards(), **ADJUSTED, level=0.8)


@pytest.mark.parametrize(
    ("file", "roles", "words"),
    [
        ("count_and_rate", ITS_RATE, "The size that is worked back"),
        ("standardised_rate_with_population", STANDARDISED, "as precise as its standardised one"),
        ("events_in_parts", PARTS, "The model is binomial"),
        ("limits_in_rows", IN_ROWS, "divided by 2 × 1.960"),
        ("age_and_sex", BY_SEX, "Here n is the effective population"),
    ],
)
def test_no_shape_of_table_stops_the_run(audited, file, roles, words):
    blocks = audited(case(file), unit="#1", better="lower", draws=200, **roles)
    assert words in " ".join(block.model_dump_json(exclude={"image"}) for block in blocks)
    assert printed(blocks).y > 0


def test_a_withheld_count_that_hides_its_ages_may_lose_its_grade(audited):
    rows = case("standardised_rate_with_population")
    rows.loc[0, ["deaths", STANDARDISED["estimate"]]] = 3, 40
    given = STANDARDISED | {"suppress_below": 6, "focus": rows.iloc[0, 0], "draws": 200}
    v = printed(audited(rows, unit="#1", better="lower", **given))
    assert (v.grade, v.status) == (2, "withheld")


def far_apart():
    rng = np.random.default_rng(0)
    level = np.append(rng.normal(1, 0.5, 280), rng.normal(99, 0.2, 20))
    return pd.DataFrame({"id": range(300), "x": level, "se": 0.005})


@pytest.mark.parametrize("rows", [far_apart(), case("crowded_top"), case("tight_groups")])
def test_data_finer_than_the_steps_stop_nothing(audited, rows):
    """All are simulated. They strain the estimates' limits, the wrong picks and the plain fit."""
    roles = {"estimate": "x", "se": "se", "smoothed": False, "better": "higher"}
    blocks = audited(rows, unit="id", draws=1000, **roles)
    checked = [frame_of(b) for b in blocks if b.kind == "table" and "found to agree" in b.caption]
    assert {"estimates' limits", "wrong picks"} <= {*pd.concat(checked)["Checked"]}


def test_a_long_table_whose_first_rows_are_withheld_has_a_unit_to_work_through(audited):
    rows = wards(52).assign(y=lambda t: t["y"].mask(t.index < 15, 3))
    v = printed(audited(rows, **ROLES, suppress_below=6, draws=200))
    assert v.y_tested == (1, 5) and v.events == "withheld"


def test_the_templates_share_one_computation():
    """Each notebook stands alone, so it holds its own copy."""
    copies = defaultdict(list)
    for name in TEMPLATE_NAMES:
        for cell in nbformat.read(TEMPLATES / f"{name}.ipynb", 4).cells:
            if cell.cell_type == "code" and cell.id.startswith("audit-"):
                for step in ast.parse(cell.source).body:
                    if isinstance(step, ast.FunctionDef):
                        copies[step.name].append(ast.unparse(step))
    assert len(copies["bayes"]) == 4
    assert [name for name, sources in copies.items() if len(set(sources)) > 1] == []


def share_below(rows, t):
    """From the data file, by the formula that the edition prints."""
    x, far = (t - rows.centre) / rows.sd, (t - rows.centre) / rows.reach
    first = ndtr(
        np.sinh((np.arcsinh(rows["shift"] + rows.stretch * x) - rows["skew"]) / rows["tail"])
    )
    ordinary = (1 - rows.second) * first + rows.second * ndtr(rows.shift2 + rows.stretch2 * x)
    return (1 - rows.outliers) * ordinary + rows.outliers * (1 + far / np.sqrt(2 + far**2)) / 2


def test_a_new_york_hospital_can_be_redone_from_the_page(audited, shared):
    rows = pd.read_csv(shared / "data/providers/ny_cabg_2010_2019.csv", dtype={"facility_id": str})
    rows = rows.query("period == 2015")
    roles = {"unit": "facility_id", "name": "hospital", "events": "deaths", "trials": "cases"}
    roles |= {"expected_rate": "expected_rate_pct", "better": "lower"}
    source = rows.iloc[-1]
    blocks = audited(rows, focus=source.facility_id, **roles)
    report, v = printed([captioned(blocks, "as the file gives it")]), printed(blocks)
    assert len(rows) == 38 and source.hospital in captioned(blocks, "band by band").caption

    assert (v.y, v.n) == (source.deaths, near(source.cases * source.expected_rate_pct / 100))
    due = v.n * v.all_y / v.all_n
    assert (v.p_above, v.p_below) == near((poisson.sf(v.y - 1, due), poisson.cdf(v.y, due)))
    assert (min(v.p_above, v.p_below) > 0.025) == (report.status == "as expected")

    bands = frame_of(captioned(blocks, "band by band"))
    weight = bands["Prior"] * poisson.pmf(v.y, v.n * np.exp(bands["Level"]))
    so_far = weight.cumsum() / weight.sum()
    low, median, high = v.base * np.exp(
        np.interp([0.025, 0.5, 0.975], so_far, bands["Top of band"])
    )
    assert median == near(report.estimate, 0.003) and (low, high) == near(v.limits, 0.02)
    assert v.span == near((report.estimate_low, report.estimate_high), 0.01)

    rivals = frame_of(captioned(blocks, "truly better than"))
    assert len(rivals) == 37
    assert 1 + rivals["Chance"].sum() == pytest.approx(report.expected_rank, abs=0.02)
    assert 1 + sum(rivals["Its own expected rank"] < report.expected_rank) == report["rank"]
    places = frame_of(captioned(blocks, "each share")).set_index("Share")
    ends = places.loc[0.025].min(), places.loc[0.975].max()
    assert ends == pytest.approx((report.rank_low, report.rank_high), abs=2)

    # The estimate again, from nothing but its count and the data file.
    figure = next(block for block in blocks if getattr(block, "name", "") == "true-levels")
    fitted, edges = pd.DataFrame(figure.data).query("set == 0"), np.linspace(-4, 4, 801)
    likelihood = poisson.pmf(v.y, v.n * np.exp(edges[1:] - 0.005))
    weights = np.array(
        [np.diff(share_below(row, edges)) * likelihood for _, row in fitted.iterrows()]
    )
    so_far = np.cumsum(fitted["weight"] / weights.sum(axis=1) @ weights)
    assert v.base * np.exp(np.interp(0.5, so_far, edges[1:])) == near(report.estimate, 0.003)


def test_a_long_table_shows_every_operand_of_the_unit_in_focus(blocks_of):
    rows = wards(70)
    blocks = blocks_of("expected-rank", rows, focus="W66", draw=False, **ADJUSTED)
    listed = [b for b in blocks if b.kind == "table" and "the first by id" in b.caption]
    assert len(listed) >= 3 and all("W66" in each.columns[0].cells for each in listed)
    v, rivals = printed(blocks), captioned(blocks, "truly better than W66")
    assert v.theta == near(np.log(rows["y"][66] / (rows["n"] - rows["y"])[66]) - v.offset)
    rest = float(re.search(r"the 54 that are not listed add up to ([\d.]+)\.", rivals.notes[0])[1])
    assert 1 + frame_of(rivals)["Chance"].sum() + rest == pytest.approx(v.expected_rank, abs=0.01)
    assert v.alike == "yes"


def test_tables_unlike_the_fitted_ones_are_reported_and_stop_nothing(audited):
    """These vary far less than chance allows."""
    rows = pd.DataFrame({"id": [f"W{n}" for n in range(20)], "y": [99, 101] * 10, "n": 400})
    v = printed(audited(rows, **ROLES, draws=200))
    assert v.alike == "no" and v.z_spread < v.z_spread_simulated[0]


def on_trust(blocks):
    assert blocks[-1].style == "list"
    return " ".join(blocks[-1].paragraphs)


def test_under_published_the_edition_describes_what_ran(blocks_of):
    given = ADJUSTED | {"method": "published", "draws": 200}
    cells = blocks_of("rank-intervals", wards(8), draw=False, by_cell=True, **given)
    template = nbformat.read(TEMPLATES / "rank-intervals.ipynb", 4).cells
    shown = dict(zip((c.id for c in template if c.cell_type == "code"), cells, strict=True))
    kept = called_for(template, lambda c: c.metadata.get("tags", []), lambda c: shown.get(c.id))
    words = " ".join(cell.source for cell in kept if cell.cell_type == "markdown")
    assert "### Expected ranks" in words and "Bayes' rule" not in words
    assert "band by band" not in str(cells) and "fitted distribution" not in on_trust(cells[-1])
    assert "normal distribution" in on_trust(cells[-1])


def test_what_is_taken_on_trust_follows_the_report(audited, edition_of):
    rows = wards(12).assign(kind=["big", "small"] * 6, y=lambda t: t["y"].mask(t.index == 3, 2))
    roles = ROLES | {"draws": 200, "suppress_below": 6}
    more = {
        "peers": "kind",
        "overdispersion": True,
        "previous": edition_of("rank-intervals", rows, **roles),
    }
    words = on_trust(audited(rows, **roles | more))
    for part in ("fitted distribution", "into ranges", "its peers", "last edition", "usual spread"):
        assert part in words
    assert not re.search("Markov|case-mix|nested|change", words)


def test_what_is_taken_on_trust_cites_sections_that_exist():
    source = text.sources()["audit.on-trust"]
    pages = "".join(
        (TEMPLATES.parent / "docs" / f"{page}.md").read_text("utf-8")
        for page in ("validation", "comparisons")
    )
    cited = {*re.findall(r'see\("(.+?)"\)', source), *re.findall(r"“([^{]+?)”", source)}
    assert len(cited) > 10 and cited <= set(re.findall(r"(?m)^#+ (.+)$", pages))
