"""YAML gives `#` and the backslash meanings that a user may not expect."""

import pytest

from reportkit.errors import InputError
from reportkit.parameters.report_file import read_report_file


@pytest.fixture
def read(tmp_path):
    def save_and_read(text):
        (tmp_path / "r.yaml").write_text(text)
        return read_report_file(tmp_path / "r.yaml")

    return save_and_read


@pytest.mark.parametrize(
    "line",
    ["unit: #5", "events: # Deaths", "unit: Case #", "exclude: Ward #3", "title: The #metoo years",
     "exclude:\n  - Ward # 3", "data: results #2.csv"],
)  # fmt: skip
def test_a_value_cut_short_by_a_hash(read, line):
    with pytest.raises(InputError, match="put quotes round a value that holds #"):
        read(line)


def test_comments(read):
    text = (
        "level: 0.9 #90%\nunit: id # the code\nbetter: # lower or higher\nname: a#1  #2\nse:  # x"
    )
    assert read(text) == {"level": "0.9", "unit": "id", "better": None, "name": "a#1", "se": None}


def test_windows_paths(read, tmp_path):
    assert read(r"data: C:\new\table.csv")["data"] == r"C:\new\table.csv"
    assert read(r"data: new\table.csv")["data"] == str(tmp_path / "new" / "table.csv")
    for path in (r'"C:\new\table.csv"', r'"C:\Users\me.csv"', r'"data\2024.csv"'):
        with pytest.raises(InputError, match="Put a Windows path in single quotes"):
            read(f"data: {path}")
