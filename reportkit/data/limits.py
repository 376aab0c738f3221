"""How much input is read. Anything larger is refused before it is loaded."""

from reportkit.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 500_000_000  # workbooks and R files
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_LINE = 5_000_000  # characters
MAX_CELLS = 150_000_000  # in the columns that are read
MAX_SHEET_CELLS = 30_000_000
MAX_UNITS = 250_000
MAX_PERIODS = 500
MAX_TERMS = 200  # case-mix terms


class TooLarge(InputError):
    """A sheet that is past a limit may be the one that was meant, so it is never passed over."""


def check_limit(file_name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLarge(f"{file_name} has more than {limit:,} {what}, which is the limit.")


def check_size(file_name: str, rows: int, columns: int, held: int) -> None:
    """`held` is the number of columns that will be in memory."""
    check_limit(file_name, rows, MAX_ROWS, "rows")
    check_limit(file_name, columns, MAX_COLUMNS, "columns")
    check_limit(file_name, rows * held, MAX_CELLS, "cells")
