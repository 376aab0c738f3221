"""Formats, encodings and layouts: each gives the same table as a clean file."""

import gzip
import random
import zipfile

import openpyxl
import pandas as pd
import pytest

from reportkit.data import limits
from reportkit.data.files import grid
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from tests.data.one_measure import read_flat

ROWS = [("Doña Ana", 41, 1430), ("Köln", 25, 187), ("NA", 0, 22), ("St Mary’s", 7, 95)]
FRAME = pd.DataFrame(ROWS, columns=["clinic", "deaths", "cases"])
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CLEAN.partition("\n")[2]
ROLES = {"unit": "clinic", "events": "deaths", "trials": "cases"}


def assert_same(table):
    assert list(table.units[["name", "events", "trials"]].itertuples(index=False)) == ROWS


def read_path(path, **settings):
    return read_flat(Parameters(data=path, **ROLES | settings))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "ending"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_encodings_and_dialects(read, encoding, separator, ending):
    assert_same(read(CLEAN.replace(",", separator).replace("\n", ending).encode(encoding), **ROLES))


def test_a_stated_encoding(read):
    text = "clinic,deaths,cases\nÅ,1,9\nB,2,9\n"
    assert "Å" in read(text.encode("cp850"), encoding="cp850").units["name"].tolist()
    with pytest.raises(InputError, match="unknown encoding"):
        read(text, encoding="latin-99")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "rds", "RData"])
def test_other_formats(tmp_path, suffix):
    import rdata

    path = tmp_path / f"table.{suffix}"
    {
        "xlsx": lambda: FRAME.to_excel(path, index=False),
        "parquet": lambda: FRAME.set_index("clinic").to_parquet(path),
        "dta": lambda: FRAME.to_stata(path, version=118),
        "rds": lambda: rdata.write_rds(path, FRAME.astype({"clinic": "string[python]"})),
        "RData": lambda: rdata.write_rda(path, {"t": FRAME.astype({"clinic": "string[python]"})}),
    }[suffix]()
    assert_same(read_path(path))


def test_open_document(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(map(cell.format, row)) for row in [FRAME.columns, *ROWS])
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<r><table:table table:name="a">{body}</table:table></r>')
    assert_same(read_path(tmp_path / "table.ods"))


def test_frames():
    for frame in (FRAME, FRAME.set_index("clinic"), FRAME.convert_dtypes(), FRAME.astype(object)):
        assert_same(read_flat(Parameters(**ROLES), frame))


def test_text_served_as_a_workbook(read):
    assert_same(read(CLEAN.replace(",", "\t"), "export.xls", **ROLES))


@pytest.mark.parametrize(
    "text",
    [
        f"Deaths by clinic\n\nYear,2024\nClinics,4\n\n{CLEAN}",
        f"Table 1,,\nExtracted,2024-03-01,\n{CLEAN},,\nSource: the registry, 2024\n* Hidden.\n",
        f"{CLEAN}Counts are for the calendar year and may be revised later.\n",
        f"Indicator,Deaths,All ages\n\n{CLEAN}",
        f"Deaths, cases, and rates, by clinic\n{CLEAN}",
        f"clinic,deaths,cases\n(1),(2),(3)\n{BODY}",
        f",Results,\nclinic,deaths,cases\n{BODY}",
        f"clinic,Results,\n,deaths,cases\n{BODY}",
        f"clinic,deaths,cases\n,(n),(n)\n{BODY}",
        f" CLINIC ,Deaths*,Cases [note 1]\n{BODY}",
        CLEAN.replace("\nNA", "\n\nclinic,deaths,cases\nNA"),
        CLEAN.replace("Köln", "Köln†").replace("1430", '"1,430"'),
        "".join(f",{line},\n" for line in CLEAN.splitlines()),
        CLEAN.replace("cases", "cases,note").replace("187", '187,"two\nlines"'),
    ],
)
def test_layouts(read, text):
    table = read(text, **ROLES)
    assert_same(table)
    assert table.excluded.empty


@pytest.mark.parametrize("names", [("2019", "2020"), ("2019 deaths", "2019 cases"), ("x", "n")])
def test_headings_that_look_like_figures_or_marks(read, names):
    assert_same(read(f"clinic,{','.join(names)}\n{BODY}", events=names[0], trials=names[1]))


@pytest.mark.parametrize("cells", [",", "x,c", "closed,merged", "shut,shut", "*,*"])
def test_first_and_last_units_without_figures_are_listed(read, cells):
    table = read(f"clinic,deaths,cases\nFirst,{cells}\n{BODY}Last,{cells}\n", **ROLES)
    assert_same(table)
    assert table.excluded[["row", "unit"]].to_numpy().tolist() == [[2, "First"], [7, "Last"]]


def test_a_count_that_equals_the_year_above_it(read):
    table = read(",2019,\nclinic,deaths,cases\nA,2019,9000\nB,3,30\n", **ROLES)
    assert table.units["events"].tolist() == [2019, 3]


def test_a_second_table_is_not_mixed_in(read):
    table = read(f"{CLEAN}\nregion,beds,staff\nNorth,30,500\nSouth,40,600\n", **ROLES)
    assert_same(table)
    assert "second table, from row 7" in table.cautions[0]


def test_repeated_names_need_their_group_or_position(read):
    text = ",Men,,Women,\nclinic,deaths,cases,deaths,cases\nA,1,10,2,20\nB,3,30,5,40\n"
    table = read(text, unit="clinic", events="women deaths", trials="#5")
    assert table.units["events"].tolist() == [2, 5]
    assert table.columns["trials"] == "Women / cases"
    with pytest.raises(InputError, match=r"#2 \('Men / deaths'\) or #4"):
        read(text, **ROLES)


def test_a_near_miss_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r"no column 'deahts' .* Did you mean 'deaths'"):
        read(CLEAN, **ROLES | {"events": "deahts"})


def test_a_label_written_once_applies_to_its_rows(read):
    text = "year,clinic,deaths,cases\n2023,A,1,10\n,B,2,10\n2024,A,3,10\n,B,4,10\n"
    assert read(text, where="year=2024").units["events"].tolist() == [3, 4]


def test_merged_labels(tmp_path):
    rows = [["clinic", "region", "deaths", "cases"], *([n, "North", *c] for n, *c in ROWS)]
    book = workbook(tmp_path / "t.xlsx", a=rows)
    book["a"].merge_cells("B2:B3")
    book.save(tmp_path / "t.xlsx")
    assert set(read_path(tmp_path / "t.xlsx", group="region").units["group"]) == {"North"}


def test_the_sheet_with_the_columns_is_taken(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, Notes=[["Read me"]], Beds=[["a", "b"], ["A", 3]], Data=[list(FRAME), *ROWS])
    assert_same(read_path(path))
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_path(path, sheet="Dta")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("clinic,deaths,cases\n", "no rows"),
        (BODY, "no row of headings"),
        ("just some words\nand more\n", "holds no table"),
        (CLEAN.replace("1430", "1,430"), "row 2, has 4 cells where the headings have 3"),
        (CLEAN.replace("25,", ""), "row 3, has 2 cells"),
        (CLEAN.replace("Köln", '"Köln'), "line 3, opens a quote"),
        (b"PK\x03\x04 and no more", "Cannot read table.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0), "unpack it first"),
    ],
)
def test_a_damaged_file_gets_a_message(read, tmp_path, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, **ROLES)
    assert tmp_path.name not in str(refusal.value)


def test_rows_keep_their_order_and_lengths_across_batches(monkeypatch):
    monkeypatch.setattr(grid, "_BATCH_CELLS", 300)
    rows = [[f" {n}", "a", "b"][: 1 + n % 3] for n in range(1050)]
    found = grid.grid_of_rows("table.csv", rows, len(rows), grid.EVERYTHING)
    assert found.cells[0].tolist() == list(map(str, range(1050)))
    assert found.cells[2].tolist() == ["", "", "b"] * 350
    assert found.lengths.tolist() == [1, 2, 3] * 350


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"^Cannot read absent.csv: No such file"):
        read_path(tmp_path / "absent.csv")


def test_limits(read, tmp_path, monkeypatch):
    assert limits.MAX_ROWS > 10_000_000
    assert limits.MAX_UNITS > 100_000
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="1,000,000,000 bytes"):
        read_path(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="20,000 columns"):
        read(CLEAN + "Z" + "," * 30_000)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 3000)
    FRAME.to_excel(tmp_path / "t.xlsx")
    (tmp_path / "t.rds").write_bytes(gzip.compress(bytes(4000)))
    for name in ("t.xlsx", "t.rds"):
        with pytest.raises(InputError, match="3,000 bytes when uncompressed"):
            read_path(tmp_path / name)
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="more than 3 rows"):
        read(CLEAN)


PIECES = ["", "", "1", "20", "2019", "<5", "*", "1,5", "-1", "Total", "clinic", "deaths", "cases"]
PIECES += ['"', "Source: x", "#3", "5 [1-9]", "é", "---", "0", "1e308", "\0", "yes", "a\nb"]
SETTINGS = [
    {},
    ROLES,
    ROLES | {"sum": True, "where": "cases>=1"},
    {"unit": "#1", "estimate": "#2", "trials": "#3"},
    {"unit": "#1", "estimate": "#2", "se": "#3", "smoothed": False},
    {"unit": "#1", "events": "#2", "expected": "#3", "group": "#1"},
    {"unit": "#2", "outcome": "#1", "adjust": "#3"},
]


@pytest.mark.parametrize("seed", range(3))
def test_fuzzed_tables_raise_nothing_but_input_errors(read, seed):
    chance, outcomes = random.Random(seed), set()
    for _ in range(20):
        rows = [line.split(",") for line in CLEAN.splitlines()]
        for _ in range(chance.randint(1, 5)):
            row, extra = chance.choice(rows), chance.choices(PIECES, k=chance.randint(0, 4))
            if chance.random() < 0.4:
                rows.insert(chance.randint(0, len(rows)), extra)
            else:
                place = chance.randrange(4)
                row[place : place + 1] = extra[:1]
        try:
            units = read("\n".join(map(",".join, rows)), **chance.choice(SETTINGS)).units
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert units["unit"].is_unique
            assert units.notna().all(axis=None)
    assert outcomes == {"read", "refused"}


def test_a_file_of_another_kind_is_named_for_what_it_is(read, tmp_path):
    for content in ("<html><table><tr><td>a,b</td></tr></table>", '[{"u": "A", "a": 1}]'):
        with pytest.raises(InputError, match="a web page, XML or JSON"):
            read(content, file="download.xls")
    with zipfile.ZipFile(path := tmp_path / "packed.zip", "w") as archive:
        archive.writestr("table.csv", "u,a,b")
    with pytest.raises(InputError, match=r"archive of table\.csv\. Unpack"):
        read(path.read_bytes(), file="download.zip")
