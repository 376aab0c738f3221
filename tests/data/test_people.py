"""One row per person."""

import numpy as np
import pandas as pd
import pytest

from reportkit.errors import InputError
from reportkit.parameters import Parameters
from tests.data.one_measure import read_flat


@pytest.fixture
def patients():
    chance = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "patient": [f"SECRET{i}" for i in range(400)],
            "hospital": chance.choice(list("ABCD"), 400),
            "died": chance.random(400) < 0.3,
            "age": chance.integers(60, 70, 400).astype(float),
            "ward": chance.choice(["None", "Low", "Closed"], 400),
            "type": chance.choice([1, 2, 3], 400, p=[0.6, 0.2, 0.2]),
        }
    )


def read_people(frame, **settings):
    return read_flat(Parameters(**{"unit": "hospital", "outcome": "died"} | settings), frame)


def test_totals_and_case_mix(patients):
    table = read_people(patients, adjust="age,ward,type")
    totals = patients.groupby("hospital")["died"].agg(["sum", "size"])
    assert table.units[["events", "trials"]].to_numpy().tolist() == totals.to_numpy().tolist()
    people = table.people
    assert (len(people.terms), people.terms[-2:]) == (5, ("type: 2", "type: 3"))
    assert len(people.unit) == len(patients.groupby(["hospital", "age", "ward", "type"]))
    assert people.events @ people.design[:, 0] == patients["age"][patients["died"]].sum()


def test_row_order_and_file_change_nothing(patients, read):
    first = read_people(patients, adjust="age,ward").people
    text = patients.sample(frac=1, random_state=1).to_csv(index=False, sep=";", decimal=",")
    second = read(text, unit="hospital", outcome="died", adjust="age,ward").people
    for field in ("unit", "events", "trials", "design"):
        assert np.array_equal(getattr(first, field), getattr(second, field))


def test_people_left_out_are_only_counted(patients):
    patients["hospital"] = patients["hospital"].mask(patients.index < 17)
    patients["died"] = patients["died"].mask(patients.index.isin(range(17, 40)))
    table = read_people(patients, adjust="age", exclude="D")
    in_d = patients["hospital"] == "D"
    assert table.excluded[["unit", "reason", "people"]].to_numpy().tolist() == [
        ["", "people with no id", 17],
        ["", "people with no value in 'died'", (patients["died"].isna() & ~in_d).sum()],
        ["D", "left out by exclude", in_d.sum()],
    ]
    assert table.excluded["row"].isna().all()
    assert table.excluded["people"].sum() + table.units["trials"].sum() == 400
    told = " ".join([*table.reading, *table.cautions, repr(table), repr(table.people)])
    assert "SECRET" not in told + table.units.to_csv()
    assert not any(character.isdigit() for character in " ".join(table.reading + table.cautions))


def test_a_unit_with_no_outcome_is_listed(patients):
    patients["died"] = patients["died"].mask(patients["hospital"] == "A")
    assert "A" in read_people(patients, adjust="age").excluded["unit"].tolist()


def test_spellings_of_the_outcome(patients):
    events = read_people(patients).units["events"].tolist()
    for words, outcome in [
        (("Y", "n"), "died"),
        ((1.0, 0.0), "died"),
        (("Dead", "Alive"), "died=dead"),
    ]:
        frame = patients.assign(died=np.where(patients["died"], *words))
        assert read_people(frame, outcome=outcome).units["events"].tolist() == events


def test_periods(patients):
    table = read_people(patients, period="type")
    assert (table.periods, len(table.units)) == (("1", "2", "3"), 12)
    sizes = patients.groupby(["type", "hospital"]).size().tolist()
    assert np.bincount(table.people.unit, table.people.trials).tolist() == sizes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unit": "patient"}, "identifies people"),
        ({"name": "patient"}, "not the unit's name"),
        ({"unit": None}, "set unit"),
        ({"outcome": "type"}, "type=VALUE"),
        ({"adjust": "died"}, "cannot be in adjust"),
        ({"adjust": "patient"}, "categories in 'patient'"),
        ({"adjust": "agee"}, "Did you mean 'age'"),
        ({"where": "wrd=Low"}, "Did you mean 'ward'"),
        ({"group": "ward"}, "more than one group"),
        ({"trials": "age"}, "leave out trials"),
    ],
)
def test_roles_that_cannot_be_right(patients, read, settings, message):
    with pytest.raises(InputError, match=message):
        read(patients.to_csv(index=False), **{"unit": "hospital", "outcome": "died"} | settings)


def test_a_gap_near_the_end_loses_nobody(patients, read):
    text = patients.to_csv(index=False).replace("SECRET390", "\nSECRET390") + "\nSource: wards\n"
    table = read(text, unit="hospital", outcome="died")
    assert (table.units["trials"].sum(), len(table.excluded)) == (400, 0)


def test_a_separator_too_many_is_caught_in_an_unused_column(patients, read):
    text = patients.to_csv(index=False).replace("SECRET350", "SECRET,350")
    with pytest.raises(InputError, match="row 352"):
        read(text, unit="hospital", outcome="died")
