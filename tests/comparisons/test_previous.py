"""What changed since the last edition. Every table is simulated."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import reportkit
from benchmarks import disclosure
from reportkit import InputError
from reportkit.commands.main import main
from tests.publish.samples import contents_of

pytestmark = pytest.mark.publish_only
RELEASED = Path(__file__).parents[1] / "released"
FLAT = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 200}
ROLES = FLAT | {"period": "year", "target": 10}
DEATHS = {
    2021: {"Ash": 90, "Box": 90, "Elm": 50, "Fir": 20, "Oak": 50, "Yew": 50},
    2022: {"Ash": 90, "Box": 50, "Elm": 90, "Fir": 20, "Oak": 20, "New": 50},
}


def years(*wanted, **corrected):
    rows = [(unit, year, y, 500) for year in wanted for unit, y in DEATHS[year].items()]
    frame = pd.DataFrame(rows, columns=["id", "year", "y", "n"])
    first = frame["year"] == wanted[0]
    return frame.assign(y=frame["y"].mask(first, frame["id"].map(corrected).fillna(frame["y"])))


def file_of(blocks, name="revisions"):
    return pd.DataFrame(next(b.columns for b in blocks if getattr(b, "name", "") == name))


def changes(blocks):
    return sorted(file_of(blocks)[["unit", "change"]].itertuples(False, None))


def words(blocks):
    return " ".join(block.preview() for block in blocks if block.kind in ("prose", "table"))


def test_who_is_newly_still_and_no_longer_out_and_what_was_restated(edition_of, batch_of):
    previous = edition_of("rank-intervals", years(2021), **ROLES)
    blocks, _, sheet = batch_of(
        "rank-intervals", years(2021, 2022, Oak=55), previous=previous, **ROLES
    )
    assert changes(blocks) == [
        ("Ash", "still worse"),
        ("Box", "no longer worse"),
        ("Elm", "newly worse"),
        ("Fir", "still better"),
        ("New", "joined"),
        ("Oak", "newly better"),
        ("Oak", "restated"),
        ("Yew", "left"),
    ]
    rows = file_of(blocks)
    assert list(rows)[:7] == ["unit", "name", "measure", "period", "change", "was", "now"]
    (row,) = rows[rows["change"] == "restated"].itertuples()
    assert (row.period, row.was, row.now, row.cause) == ("2021", 0.1, 0.11, "data")
    points = next(b.paragraphs for b in blocks if getattr(b, "style", "") == "finding")
    assert len(points) <= 6 and "truly differ" in str(points)
    assert "Elm is newly worse, with 1 still worse, 1 no longer worse and 1 figure" in str(points)
    assert (
        "10.0% (50 of 500)" in words(sheet("Oak")) and changes(sheet("Oak")) == changes(blocks)[5:7]
    )
    for unit, said in (
        ("Elm", "It was not worse"),
        ("Box", "It was worse"),
        ("New", "not in the last"),
    ):
        assert said in words(sheet(unit)) and "Oak" not in words(sheet(unit))


def test_a_figure_of_any_earlier_period_can_be_restated(edition_of, blocks_of):
    previous = edition_of("rank-intervals", years(2021, 2022), **ROLES)
    blocks = blocks_of(
        "rank-intervals", years(2021, 2022, Ash=60, Elm=51), draw=False, previous=previous, **ROLES
    )
    restated = file_of(blocks).query("change == 'restated'")
    assert restated[["unit", "period"]].to_numpy().tolist() == [["Ash", "2021"], ["Elm", "2021"]]
    assert "restates 2 figures of the last one, and changes 0 verdicts" in words(blocks)


def test_a_changed_setting_is_not_put_down_to_the_data(edition_of, blocks_of):
    previous = edition_of("rank-intervals", years(2021), **ROLES)
    blocks = blocks_of(
        "rank-intervals", years(2021), draw=False, previous=previous, **ROLES | {"target": 18}
    )
    rows = file_of(blocks).set_index("unit")
    assert rows.loc["Ash", ["change", "cause"]].tolist() == ["no longer worse", "setting"]
    assert "restated" not in set(rows["change"])
    assert "by a change of setting" in words(blocks) and "from the data: target." in words(blocks)


def test_a_verdict_that_moves_with_the_average_is_put_down_to_the_others(edition_of, blocks_of):
    roles = ROLES | {"target": None}
    previous = edition_of("rank-intervals", years(2021), **roles)
    blocks = blocks_of(
        "rank-intervals", years(2021, Fir=240), draw=False, previous=previous, **roles
    )
    causes = file_of(blocks).groupby("unit")["cause"].agg(set)
    assert causes["Fir"] == {"data"} and causes["Ash"] == {"other units"}


def test_without_periods_new_figures_are_a_new_year_and_a_few_are_corrections(
    edition_of, blocks_of
):
    previous = edition_of("expected-rank", years(2021), **FLAT)
    later = years(2022).assign(n=510)
    for frame, restated in ((later, []), (years(2021, Oak=52), ["Oak"])):
        rows = file_of(blocks_of("expected-rank", frame, draw=False, previous=previous, **FLAT))
        assert rows["unit"][rows["change"] == "restated"].tolist() == restated


@pytest.mark.parametrize("template", ["rank-change", "quartile-certainty", "scorecard"])
def test_every_template_lists_a_restated_figure(edition_of, blocks_of, template):
    roles = FLAT | {"period": "year"}
    if template != "rank-change":
        own = {role: roles.pop(role) for role in ("events", "trials", "better")}
        roles["measures"] = {"deaths": own, "other": own | {"events": "z"}}
    frame = years(2021, 2022).assign(z=lambda rows: 100 - rows["y"])
    previous = edition_of(template, frame, **roles)
    frame.loc[len(frame) - 2, "y"] += 3
    blocks = blocks_of(template, frame, draw=False, previous=previous, **roles)
    assert [pair for pair in changes(blocks) if "still" not in pair[1]] == [("Oak", "restated")]


def test_a_scorecard_names_the_indicators_that_came_and_went(edition_of, batch_of):
    def given(*names):
        return ROLES | {"measures": {name: {} for name in names}}

    previous = edition_of("scorecard", years(2021), **given("Falls", "Sores"))
    blocks, _, sheet = batch_of(
        "scorecard", years(2021, 2022), previous=previous, **given("Falls", "Burns")
    )
    for said in (
        "did not have Burns",
        "no longer has Sores",
        "newly worse results for Elm (1 in all)",
    ):
        assert said in words(blocks)
    assert "newly worse on 1, and no longer worse on none" in words(sheet("Elm"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: (rows.assign(id=rows["id"] + "x"), {}), "about other units"),
        (lambda rows: (rows.assign(z=rows["y"]), {"events": "z"}), "is about 'y', and this report"),
        (lambda rows: (rows.assign(year=2020), {}), "runs to 2021, so it is a later edition"),
    ],
)
def test_a_folder_of_something_else_is_refused(edition_of, blocks_of, change, message):
    previous = edition_of("rank-intervals", years(2021), **ROLES)
    frame, roles = change(years(2021))
    with pytest.raises(InputError, match=message):
        blocks_of("rank-intervals", frame, draw=False, previous=previous, **ROLES | roles)


def test_an_edited_or_incomplete_folder_is_refused(edition_of, blocks_of):
    previous = edition_of("rank-intervals", years(2021), **ROLES)
    (previous / "ranks.csv").write_text((previous / "ranks.csv").read_text().replace("90", "80"))
    for folder, message in (
        (previous, "has been changed"),
        (previous.parent, "not the output folder"),
    ):
        with pytest.raises(InputError, match=message):
            blocks_of("rank-intervals", years(2021), draw=False, previous=folder, **ROLES)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_folder_of_an_earlier_release_serves(blocks_of, tmp_path, release):
    with tarfile.open(RELEASED / f"made-by-{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    made = json.loads((tmp_path / "report/manifest.json").read_text())
    frame, given = (
        pd.read_csv(tmp_path / "wards.csv"),
        made["given"] | {"previous": tmp_path / "report"},
    )
    frame.loc[frame.index[-1], given["events"]] += 30
    del given["data"]
    blocks = blocks_of(made["template"], frame, draw=False, **given)
    assert [change for _, change in changes(blocks)].count("restated") == 1
    assert f"made by reportkit {release}" in words(blocks)


def test_a_correction_is_dated_on_every_report_and_the_index_lists_what_to_send(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = {"formats": "html", "quiet": True, **FLAT}
    years(2021).to_csv("deaths.csv", index=False)
    reportkit.run("expected-rank", "deaths.csv", out="first", **options)
    before = contents_of(tmp_path / "first")
    years(2021, Oak=55).to_csv("deaths.csv", index=False)
    Path("words.md").write_text("# correction\nOne count was wrong.\n")
    options |= {"previous": "first", "text": "words.md", "date": "3 May 2023"}
    with pytest.raises(InputError, match="only read"):
        reportkit.run("expected-rank", "deaths.csv", out="first", **options)
    reportkit.run("expected-rank", "deaths.csv", out="second", each="unit", **options)
    assert contents_of(tmp_path / "first") == before
    pages = [*Path("second").glob("[ir]*.html"), *Path("second").glob("reports/*/report.html")]
    assert len(pages) == 8
    assert all(
        "Correction, 3 May 2023: One count was wrong." in p.read_text("utf-8") for p in pages
    )
    index = BeautifulSoup(Path("second/index.html").read_bytes(), "html.parser")
    assert [link.text for link in index.select(".again a")] == ["Oak"]
    assert len(json.loads(Path("second/manifest.json").read_text())["inputs"]["first"]) == 64
    Path("first").rename("kept")
    assert main(["verify", "second", "--data", "kept", "-q"]) == 0


@pytest.mark.parametrize("seed", range(4))
def test_two_folders_give_away_no_count_that_one_does_not(edition_of, seed):
    """Some units gain a few events in the rare part, and so in the total."""
    first, rng = disclosure.simulate(2, seed), np.random.default_rng(seed)
    more = dict(zip(first.frame["unit"].unique(), rng.choice([0, 0, 1, 2], 20), strict=True))
    added = first.frame["unit"].map(more) * (first.frame["what"] != "part 1")
    second = disclosure.Simulated(
        first.frame.assign(events=first.frame["events"] + added), first.sums
    )
    given = first.parameters(5)
    previous = edition_of("scorecard", first.frame, **given)
    folder = edition_of("scorecard", second.frame, "second", previous=previous, **given)
    for release, where in ((first, previous), (second, folder)):
        found, small = disclosure.recovered(pd.read_csv(where / "ranks.csv"), release, 5)
        assert found == 0 < small
    rows = pd.read_csv(folder / "revisions.csv").query("change == 'restated'")
    assert len(rows) and not (rows.filter(like="_events") % 5).any(axis=None)
    # Nor does the list say which withheld counts changed.
    hidden = [pd.read_csv(f / "ranks.csv").query("events.isna()") for f in (previous, folder)]
    assert (
        hidden[0].merge(hidden[1], on=["unit", "measure"]).merge(rows, on=["unit", "measure"]).empty
    )


@pytest.mark.parametrize("role", ["outcome", "score"])
def test_one_more_person_cannot_be_had_by_subtracting_the_folders(edition_of, role):
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"id": np.repeat([*"ABCDE"], 103), "outcome": rng.random(515) < 0.3})
    people["score"] = rng.normal(50, 10, 515).round(1)
    given = {"unit": "id", role: role, "better": "lower", "draws": 200}
    previous = edition_of("rank-intervals", people, **given)
    shown = []
    for n, (outcome, score) in enumerate([(True, 80.0), (False, 20.0)]):
        late = pd.concat([people, pd.DataFrame([("A", outcome, score)], columns=list(people))])
        folder = edition_of("rank-intervals", late, f"with{n}", previous=previous, **given)
        shown.append(pd.read_csv(folder / "ranks.csv").set_index("unit"))
    if role == "score":
        assert shown[0].equals(shown[1]) and "A" not in shown[0].index
    for ranks in shown * (role == "outcome"):
        assert not (ranks.loc["A", ["events", "trials"]] % 5).any() and ranks["trials"]["B"] == 103


def test_a_count_that_is_withheld_now_is_not_repeated_from_before(edition_of, blocks_of):
    previous = edition_of("rank-intervals", years(2021, Oak=3, Elm=30), **ROLES)
    frame = years(2021, Oak=40, Elm=2)
    blocks = blocks_of(
        "rank-intervals", frame, draw=False, previous=previous, suppress_below=6, **ROLES
    )
    rows = file_of(blocks).query("change == 'restated'")
    assert len(rows) == 2 and rows.filter(like="was").isna().all(axis=None)
