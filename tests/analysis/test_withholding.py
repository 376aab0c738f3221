"""Attempts to recover what the small-count rule withholds."""

import numpy as np
import pandas as pd
import pytest

import reportkit

MEDPAR = {"unit": "provnum", "outcome": "died", "better": "lower", "draws": 400}


@pytest.fixture
def patients(shared):
    return pd.read_csv(shared / "data/providers/medpar_patients.csv")


def totals(patients):
    return patients.groupby("provnum")["died"].agg(deaths="sum", people="size")


def small(patients):
    cells = totals(patients).assign(survivors=lambda t: t.people - t.deaths)
    return cells.index[cells.isin(range(1, 6)).any(axis=1)]


def with_deaths(patients, hospital, deaths):
    changed, rows = patients.copy(), patients["provnum"] == hospital
    changed.loc[rows, "died"] = (np.arange(rows.sum()) < deaths).astype(int)
    return changed


def another_truth(patients):
    """The same table but for every withheld count, which becomes another that is also withheld."""
    for hospital, (deaths, people) in totals(patients).loc[small(patients)].iterrows():
        if people < 6:
            one = patients[patients["provnum"] == hospital].head(1)
            rest = patients[patients["provnum"] != hospital]
            patients = pd.concat([rest, *[one] * (people % 5 + 1)], ignore_index=True)
            patients = with_deaths(patients, hospital, 0 if deaths else 1)
        elif deaths < 6:
            patients = with_deaths(patients, hospital, deaths % 5 + 1)
        else:
            patients = with_deaths(patients, hospital, people - ((people - deaths) % 5 + 1))
    return patients


def test_exactly_the_small_cells_are_blank(patients):
    table = reportkit.rank(patients, adjust="age80,type", **MEDPAR).table
    blank = table[table["observed"].isna()]
    assert len(table) == 54 and len(blank) == 24
    assert set(blank["unit"].astype(int)) == set(small(patients))
    assert blank[["events", "adjusted", "observed_rank"]].isna().all(axis=None)
    assert table["trials"].min() >= 6


@pytest.mark.parametrize("adjust", [None, "age80,type"])
@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_someone_who_knows_all_else_cannot_find_a_count(patients, adjust, method):
    """They try each possible count, and keep those that give the published table."""
    hospital = totals(patients).query("0 < deaths < 6 and people > 15").index[0]

    def candidates(**rule):
        def published(deaths):
            data = with_deaths(patients, hospital, deaths)
            table = reportkit.rank(data, adjust=adjust, method=method, **MEDPAR, **rule).table
            return table.drop(columns=["observed", "adjusted", "events"], errors="ignore")

        tables = {deaths: published(deaths) for deaths in (1, 3, 5)}
        return [deaths for deaths, table in tables.items() if table.equals(tables[3])]

    assert candidates(suppress_below=0) == [3]  # so merely blanking the counts would not do
    assert candidates() == [1, 3, 5]


def test_no_output_file_depends_on_a_withheld_count(patients, command, tmp_path):
    other = another_truth(patients)
    assert (totals(other) != totals(patients)).any(axis=1).sum() == 24
    folders = []
    for name, data in (("one", patients), ("other", other)):
        (folder := tmp_path / name).mkdir()
        data.assign(note="PRIVATE-NOTE").to_csv(folder / "patients.csv", index=False)
        options = [word for pair in MEDPAR.items() for word in ("-p", *pair)]
        done = command(
            "run",
            "rank-intervals",
            "patients.csv",
            *options,
            *("-p", "adjust", "age80,type"),
            "--edition",
            "publish,audit,teach",
            "--out",
            "out",
            cwd=folder,
        )
        assert done.returncode == 0, done.stderr
        files = (path for path in (folder / "out").rglob("*") if path.is_file())
        folders.append({path.relative_to(folder).as_posix(): path.read_bytes() for path in files})

    assert {"out/manifest.json", "out/report.ipynb", "out/audit.pdf", "out/ranks.xlsx"} <= set(
        folders[0]
    )
    assert [name for name in folders[0] if folders[0][name] != folders[1][name]] == []
    assert not any(b"PRIVATE-NOTE" in content for content in folders[0].values())
    assert b"counts from 1 to 5" in folders[0]["out/report.html"]


@pytest.mark.parametrize(
    ("template", "more"),
    [
        ("expected-rank", {}),
        ("expected-rank", {"adjust": "age80,type", "method": "published"}),
        ("rank-intervals", {"adjust": "age80,type", "size_trend": "yes", "design_effect": 1.5}),
        ("rank-intervals", {"adjust": "hmo", "cluster": "los", "method": "published"}),
    ],
)
def test_nor_does_anything_that_a_template_shows(patients, blocks_of, template, more):
    tables = patients, another_truth(patients)
    one, other = (blocks_of(template, data, draw=False, **MEDPAR, **more) for data in tables)
    assert one == other


def test_a_rare_categorys_coefficient_is_withheld(patients, blocks_of):
    patients["diagnosis"] = np.where(patients.index < 2, "Very rare disease", "Usual")
    blocks = blocks_of("expected-rank", patients, draw=False, adjust="age80,diagnosis", **MEDPAR)
    table = next(b for b in blocks if "each term" in getattr(b, "caption", ""))
    assert table.columns[1].cells.count("withheld") == 1
    assert "Very rare" not in "".join(block.model_dump_json() for block in blocks)


@pytest.mark.parametrize(
    ("events", "trials", "known"),
    [
        (3, 40, (1, 5)),
        (37, 40, (35, 39)),
        (1, 7, (1, 6)),
        (6, 7, (1, 6)),
        (0, 7, (0, 0)),
        (6, 12, (6, 6)),
        (2, 2, (0, 5)),
    ],
)
def test_the_rule_applies_to_a_table_of_counts_on_request(events, trials, known):
    frame = pd.DataFrame({"id": list("abc"), "y": [events, 20, 30], "n": [trials, 90, 90]})
    roles = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 200}
    units = reportkit.rank(frame, suppress_below=6, **roles).evidence.units
    assert (units["events"][0], units["events_max"][0]) == known
    assert reportkit.rank(frame, **roles).table["events"][0] == events


def test_an_adjusted_rate_does_not_give_the_count_away():
    def table(deaths):
        frame = pd.DataFrame(
            {"id": list("abcd"), "y": [deaths, 20, 30, 25], "n": [100, 500, 700, 600]}
        )
        expected = np.array([4.0, 21, 28, 26]) * frame.y.sum() / frame.n.sum() / 0.04
        frame["rate"] = 100 * frame.y / expected * frame.y.sum() / frame.n.sum()
        roles = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 200}
        return reportkit.rank(frame, adjusted_rate="rate", suppress_below=6, **roles).table

    pd.testing.assert_frame_equal(table(2), table(5), check_exact=True)
