"""How much input is read. Anything larger is refused before it is loaded."""

from reportkit.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 500_000_000  # workbooks and R files
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 150_000_000  # in the columns that are read
MAX_SHEET_CELLS = 30_000_000
MAX_UNITS = 250_000
MAX_PERIODS = 500
MAX_TERMS = 200  # case-mix terms


def check_limit(file_name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{file_name} has more than {limit:,} {what}, which is the limit.")
