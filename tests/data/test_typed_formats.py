"""Formats that store types. R 4.2 with bit64 wrote `types.rds`."""

import gzip
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from reportkit.data import limits
from reportkit.data.layout.open_sheet import open_sheet
from reportkit.errors import InputError
from reportkit.parameters import Source

CASES = Path(__file__).parents[1] / "cases"


def columns(path, **settings):
    sheet = open_sheet(Source(data=path, **settings))
    return {sheet.own[column]: sheet.cells[column].tolist() for column in sheet.columns}


def test_r_classes():
    found = columns(CASES / "types.rds")
    assert found["clinic"] == ["Doña Ana", "Köln", "NA", ""]
    assert found["day"] == ["2020-01-31", "2021-02-01", "", "1969-12-31"]
    assert found["idate"] == ["2020-01-31", "2020-02-01", "", "1970-01-01"]
    assert found["at"] == ["2020-01-01", "2020-07-01", "", "2021-01-01 12:30:00"]
    assert found["id"] == ["9007199254740993", "9007199254740992", "", "-5"]
    assert found["f"] == ["a", "", "b", "a"]
    assert found["lab"] == ["Alive", "Dead", "Alive", ""]


@pytest.mark.parametrize("repeats", [1, 200])
def test_parquet_types(tmp_path, repeats):
    table = {
        "id": [2**53 + 1, None, 2**53],
        "rate": [Decimal("1.250"), Decimal("12.000"), None],
        "name": [b"Ash", b"Elm", b"Oak"],
    }
    parquet.write_table(
        pa.table({k: v * repeats for k, v in table.items()}), tmp_path / "t.parquet"
    )
    assert columns(tmp_path / "t.parquet") == {
        "id": ["9007199254740993", "", "9007199254740992"] * repeats,
        "rate": ["1.25", "12", ""] * repeats,
        "name": ["Ash", "Elm", "Oak"] * repeats,
    }


@pytest.mark.parametrize("repeats", [1, 200])
def test_two_stata_codes_with_one_label_stay_apart(tmp_path, repeats):
    labels = {"site": {1: "St Mary", 2: "St Mary", 3: "Royal"}}
    frame = pd.DataFrame({"site": [1, 2, 3, 4] * repeats, "n": 5})
    frame.to_stata(tmp_path / "t.dta", value_labels=labels, write_index=False)
    expected = ["St Mary (code 1)", "St Mary (code 2)", "Royal", "4"]
    assert columns(tmp_path / "t.dta")["site"] == expected * repeats


@pytest.mark.parametrize("suffix", ["csv", "parquet", "dta"])
def test_too_many_units_are_refused_while_reading(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_UNITS", 400)
    frame, path = pd.DataFrame({"id": range(2000), "year": [1, 2] * 1000}), tmp_path / f"t.{suffix}"
    {"csv": frame.to_csv, "parquet": frame.to_parquet, "dta": frame.to_stata}[suffix](path)
    with pytest.raises(InputError, match="more than 400 units"):
        columns(path, unit="id")
    assert len(columns(path, unit="year")["id"]) == 2000
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="more than 1,000 rows"):
        columns(path)


def test_an_r_file_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    cut_short = gzip.decompress((CASES / "types.rds").read_bytes())[:-3]
    (tmp_path / "t.rds").write_bytes(cut_short)
    with pytest.raises(InputError, match="more than 3 rows"):
        columns(tmp_path / "t.rds")


def test_too_many_units_in_a_column_that_was_not_named(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNITS", 400)
    with pytest.raises(InputError, match="more than 400 units"):
        read("hospital_id,deaths,cases\n" + "".join(f"{i},1,20\n" for i in range(2000)))


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta", "xpt"])
def test_spss_stata_and_sas(tmp_path, suffix):
    day = [date(2020, 1, 31), None, date(1959, 2, 1)]
    frame = pd.DataFrame({"name": ["Köln", "", "NA"], "n": [1, 1.234, None], "day": day, "sex": 1})
    path, labels = tmp_path / f"t.{suffix}", {"variable_value_labels": {"sex": {1: "F"}}}
    if suffix == "xpt":
        pyreadstat.write_xport(frame, path)
    elif suffix == "dta":
        pyreadstat.write_dta(frame, path, **labels)
    else:
        pyreadstat.write_sav(frame, path, compress=suffix == "zsav", **labels)
    assert columns(path) == {
        "name": ["Köln", "", "NA"],
        "n": ["1", "1.2340", ""],
        "day": ["2020-01-31", "", "1959-02-01"],
        "sex": ["1" if suffix == "xpt" else "F"] * 3,
    }
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match=f"t.{suffix}"):
        columns(path)


def test_a_declared_gap_is_no_figure_and_a_single_gains_no_digits(tmp_path):
    frame = pd.DataFrame({"n": [5, 99], "rate": [0.1, 12.3]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"n": [99]})
    assert columns(tmp_path / "t.sav")["n"] == ["5", ""]
    frame.astype("float32").to_stata(tmp_path / "t.dta")
    assert columns(tmp_path / "t.dta")["rate"] == ["0.1", "12.3"]
