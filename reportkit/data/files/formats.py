"""Which reader a file goes to. Each format's library is imported only when it is needed."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from reportkit.data import limits
from reportkit.data.files.columnar import READSTAT, open_parquet, open_r_data, open_readstat
from reportkit.data.files.grid import EVERYTHING, Grid, Needs, NoTable, Sheets
from reportkit.data.files.text import open_text
from reportkit.data.files.workbook import open_workbook
from reportkit.data.limits import check_limit
from reportkit.data.values.cells import fold
from reportkit.errors import InputError, did_you_mean
from reportkit.text import say
from reportkit.text.words import listed, quoted

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_file(path: str | Path, needs: Needs = EVERYTHING, encoding: str | None = None) -> Sheets:
    path = Path(path)
    with readable(path):
        check_limit(path.name, path.stat().st_size, limits.MAX_FILE_BYTES, "bytes")
        with path.open("rb") as file:
            signature = file.read(4)
        if not signature:
            raise InputError(f"{path.name} is empty.")
        if (suffix := path.suffix.lower()) in READSTAT:
            sheets = open_readstat(path, needs, encoding)
        elif suffix in (".parquet", ".pq"):
            sheets = open_parquet(path, needs)
        elif suffix in (".rdata", ".rda", ".rds"):
            sheets = open_r_data(path, needs)
        elif signature in _WORKBOOK_SIGNATURES:  # publishers serve text as .xls too
            sheets = open_workbook(path, needs)
        else:
            sheets = open_text(path, needs, encoding)
    if not sheets:
        raise NoTable(f"{path.name} holds no table.")
    return {name: partial(_read_sheet, path, name, read) for name, read in sheets.items()}


def find_sheet(file_name: str, sheets: Sheets, typed: str) -> str:
    """The sheet with this name, whatever its case, or at a position such as `#2`."""
    if "" in sheets:
        raise InputError(f"{file_name} has no sheets, so leave out sheet.")
    for position, name in enumerate(sheets, 1):
        if fold(typed) in (fold(name), f"#{position}"):
            return name
    raise InputError(
        f"{file_name} has no sheet {quoted(typed)}.{did_you_mean(typed, sheets)} "
        f"It has {listed(map(quoted, sheets), 12)}."
    )


def _read_sheet(path: Path, name: str, read: Callable[[], Grid]) -> Grid:
    with readable(path):
        grid = read()
    notes = (say("read.sheet", sheet=name, file=path.name),) if name else ()
    return replace(grid, sheet_name=name or None, notes=notes + grid.notes)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = getattr(error, "strerror", None) or str(error).replace(str(path), path.name)
        raise InputError(f"Cannot read {path.name}: {cause[:200].rstrip('.')}.") from None
