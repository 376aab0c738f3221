"""The column of notes: whose each is, and which may not be published."""

import pandas as pd
import pytest

from reportkit import InputError
from reportkit.parameters import validate
from reportkit.steps import read_composite, read_indicators, read_units, weigh_evidence

ROLES = {"unit": "ward", "events": "falls", "trials": "beds", "better": "lower", "note": "said"}
WITHHELD = "This note is withheld, because it could give away a small count."


def wards(said, falls=(12, 3, 25), **columns):
    frame = {"ward": ["Ash", "Elm", "Oak"], "falls": falls, "beds": [210, 95, 240], "said": said}
    return pd.DataFrame(frame | columns)


def read(frame, **parameters):
    return read_units(validate("rank-intervals", ROLES | parameters), frame)


def index(frame, **parameters):
    measures = {"falls": {role: ROLES[role] for role in ("events", "trials", "better")}}
    given = {"unit": "ward", "note": "said", "measures": measures} | parameters
    return read_composite(validate("quartile-certainty", given), frame)


@pytest.mark.parametrize("reader", [read, index])
def test_a_note_stays_with_its_unit_and_a_filler_is_no_note(reader):
    frame = wards(["n/a", "Moved\nin  May", "-"]).iloc[::-1]
    assert reader(frame).units["note"].tolist() == ["", "Moved in May", ""]
    assert reader(wards([None] * 3)).units["note"].tolist() == [""] * 3
    with pytest.raises(InputError, match="'sayd' \\(for note\\)"):
        reader(frame, note="sayd")


def test_rows_that_are_added_keep_each_note_once_in_any_order():
    frame = pd.concat(
        [wards(["Late", "Same", ""], site="a"), wards(["Audited.", "Same", ""], site="b")]
    )
    for rows in (frame, frame.iloc[::-1]):
        assert read(rows, sum=True).units["note"].tolist() == ["Audited. Late", "Same", ""]


def test_each_period_has_its_own_note_down_the_page_or_across():
    long = pd.concat([wards(["Old", "", ""], year=2019), wards(["", "New", ""], year=2020)])
    wide = long.pivot(index="ward", columns="year")
    wide = wide.set_axis([f"{name} {year}" for name, year in wide.columns], axis=1).reset_index()
    across = {role: f"{ROLES[role]} {{period}}" for role in ("events", "trials", "note")}
    for table in (read(long, period="year"), read(wide, **across)):
        assert table.units["note"].tolist() == ["Old", "", "", "", "New", ""]
    assert (
        read(wide, **across | {"note": "said 2019"}).units["note"].tolist() == ["Old", "", ""] * 2
    )


def test_a_row_that_is_left_out_keeps_its_note():
    table = read(wards(["", "No return was made", ""], falls=[12, None, 25]))
    assert table.excluded[["unit", "note"]].to_numpy().tolist() == [["Elm", "No return was made"]]


def test_with_a_row_for_each_person_only_a_whole_unit_s_note_is_taken():
    people = pd.DataFrame({"ward": ["Ash", "Elm"] * 30, "fell": [0, 0, 1] * 20})
    people["said"] = people["ward"].map({"Ash": "Refitted", "Elm": ""})
    roles = {"outcome": "fell", "events": None, "trials": None}
    assert read(people, **roles).units["note"].tolist() == ["Refitted", ""]
    people.loc[1, "said"] = "Mrs Smith slipped"
    with pytest.raises(InputError, match="differs from person to person") as refusal:
        read(people, **roles)
    assert "Smith" not in str(refusal.value)


@pytest.mark.parametrize("reader", [lambda *a, **k: weigh_evidence(read(*a, **k)).data, index])
@pytest.mark.parametrize("note", ["All 3 falls were at night", "Zwei Stürze", "A mother and baby"])
def test_the_note_of_a_withheld_unit_is_held_back_until_it_is_released(reader, note):
    frame = wards(["12 is right", note, ""])
    assert reader(frame, suppress_below=6).units["note"].tolist() == ["12 is right", WITHHELD, ""]
    assert reader(frame.assign(falls=["12", "<5", "25"])).units["note"][1] == WITHHELD
    assert reader(frame).units["note"][1] == note
    released = reader(frame, suppress_below=6, release_notes=frame["ward"][1].upper())
    assert released.units["note"][1] == note


def test_so_is_a_note_that_names_it_and_the_analyst_is_told(monkeypatch):
    told = []
    monkeypatch.setattr("reportkit.data.roster.notes.tell_analyst", told.extend)
    frame = wards(["", "", ""])
    frame.loc[0, "said"] = f"{frame['ward'][1].lower()} next door had drei"
    assert weigh_evidence(read(frame, suppress_below=6)).data.units["note"][0] == WITHHELD
    assert "next door had drei" in told[0] and "release_notes" in told[0]


def test_nor_is_one_in_its_note_of_another_period_or_in_a_total_s():
    later = wards(["", "Up from 3", ""], falls=[12, 9, 25], year=2020)
    total = pd.DataFrame(
        {"ward": ["Total"], "falls": 40, "beds": 545, "said": "40 in all", "year": 2019}
    )
    table = read(
        pd.concat([wards([""] * 3, year=2019), total, later]), period="year", suppress_below=6
    )
    public = weigh_evidence(table).data
    assert public.units["note"][4] == public.excluded["note"][0] == WITHHELD


def test_nor_one_on_a_unit_with_too_few_cases():
    frame = wards(["", "2 of 4 fell", ""], falls=[12, 2, 25], beds=[210, 4, 240])
    public = weigh_evidence(read(frame, min_cases=10, suppress_below=6)).data
    assert public.excluded["note"].tolist() == [WITHHELD]


def test_nor_one_under_another_indicator_of_a_scorecard():
    frame = wards(["", "All 3 falls were at night", ""], sores=[30, 20, 40])
    measures = {"falls": {}, "sores": {"events": "sores"}}
    settings = validate("scorecard", ROLES | {"measures": measures, "suppress_below": 6})
    assert read_indicators(settings, frame)["sores"].units["note"][1] == WITHHELD
