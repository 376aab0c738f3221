"""CSV and other delimited text."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log
from pathlib import Path
from statistics import mode
from typing import TextIO

from reportkit.data import limits
from reportkit.data.files.grid import Grid, Needs, Sheets, grid_of_rows
from reportkit.data.limits import check_limit
from reportkit.errors import InputError
from reportkit.text import say
from reportkit.text.encoding import ENCODING_SAMPLE, encoding_of, unless_unicode

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
_DIALECT_SAMPLE = 10_000
_BLOCK = limits.MAX_COLUMNS // 2  # so that a line with too many columns fills a whole block
_BARE_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_UNSPLIT = re.compile(r'[;|\t"]|(?<!\d),\S|,[^\d ]|,\d+,')  # but not `Kent, Delaware` or `1,5`
_MARKUP = re.compile(rb'(?i)(\xef\xbb\xbf)?\s*(<(!doctype|html|table|\?xml)\b|(\[\s*)?\{\s*")')
# A spreadsheet that opened the file as one column saves each line in quotes.
_QUOTED_LINE = re.compile(r'^"(?=.*[,;\t|]\S)((?:[^"\n]|"")*)"[,;]*$', re.MULTILINE)


def open_text(path: Path, needs: Needs, encoding: str | None) -> Sheets:
    lines, has_long_line, sample = _survey(path)
    if _MARKUP.match(sample):
        raise InputError(
            f"{path.name} holds a web page, XML or JSON, not a table of text. If it opens in a "
            "spreadsheet, save it from there as CSV or xlsx."
        )
    encoding = encoding or encoding_of(sample)
    if encoding is None:
        raise InputError(
            f"{path.name} is not a table that can be read. Save it as CSV, xlsx, xls, ods, "
            "Parquet, Stata, SPSS, SAS or R data; unpack it first if it is compressed."
        )
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    with path.open(encoding=encoding) as file:
        delimiter, width = _dialect(file.read(_DIALECT_SAMPLE) + file.readline(_DIALECT_SAMPLE))
        if has_long_line:
            file.seek(0)
            _check_long_lines(path.name, file, delimiter)
    kind = "" if sample.isascii() and b"\0" not in sample else encoding
    note = say("read.text", file=path.name, encoding=kind, separator=_DELIMITERS[delimiter])

    def read() -> Grid:
        with path.open(encoding=encoding, newline="") as file:
            rows = _records(path.name, file, delimiter, width)
            grid = grid_of_rows(path.name, rows, lines, needs)
        return replace(grid, delimiter=delimiter, notes=(note,), encoding=unless_unicode(encoding))

    return {"": read}


def _survey(path: Path) -> tuple[int, bool, bytes]:
    """Return its number of lines, whether any is long, and its start with what is not ASCII.

    It is one quick pass over the bytes, so that a file past a limit is refused before it is parsed.
    """
    feeds = returns = 0
    has_long_line, sample = False, bytearray()
    with path.open("rb") as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            ends = block.count(b"\n"), block.count(b"\r") if b"\r" in block else 0
            feeds, returns = feeds + ends[0], returns + ends[1]
            has_long_line |= not any(ends)
            if not sample or (len(sample) <= ENCODING_SAMPLE and not block.isascii()):
                sample += block
    check_limit(path.name, max(feeds, returns), limits.MAX_ROWS, "rows")
    return max(feeds, returns), has_long_line, bytes(sample)


def _check_long_lines(file_name: str, file: TextIO, delimiter: str) -> None:
    is_inside_quotes = False
    for line in iter(partial(file.readline, limits.MAX_LINE + 1), ""):
        if len(line) >= limits.MAX_COLUMNS:
            check_limit(file_name, len(line), limits.MAX_LINE, "characters in a line")
            if line.count(delimiter) >= limits.MAX_COLUMNS and not is_inside_quotes:
                check_limit(file_name, len(_cells(line, delimiter)), limits.MAX_COLUMNS, "columns")
        is_inside_quotes ^= line.count('"') % 2 == 1


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _dialect(sample: str) -> tuple[str, int]:
    """The separator, and how many cells a line has if lines are quoted whole; or else 0."""
    sample, quoted = _QUOTED_LINE.subn(lambda line: line[1].replace('""', '"'), sample)
    # Eurostat's first column is itself a list with commas, in a file that tabs separate.
    is_tabbed = all("\t" in line.strip() for line in sample.splitlines()[:-1])
    if is_tabbed and sample.count("\n") > 1 and ",\t" not in sample:
        delimiter = "\t"
    else:
        delimiter = max(_DELIMITERS, key=partial(_fit, sample))
    widths = [len(_cells(line, delimiter)) for line in sample.split("\n") if delimiter in line]
    return delimiter, mode(widths) if quoted and widths else 0


def _fit(sample: str, delimiter: str) -> float:
    """A separator scores for many wide rows of one width, with no other left in their cells.

    `csv.Sniffer` wants nearly every line alike, and so fails on titles, notes and decimal commas.
    """
    rows: dict[int, float] = defaultdict(float)
    for row in csv.reader(sample.splitlines(True), delimiter=delimiter, skipinitialspace=True):
        plain = sum(not _UNSPLIT.search(cell.strip()) for cell in row)
        rows[len(row)] += (plain + 0.5) / (len(row) + 0.5)
    return max((count * log(width) for width, count in rows.items() if width), default=0)


def _records(file_name: str, file: TextIO, delimiter: str, usual: int) -> Iterator[list[str]]:
    """Rows of cells. A quote that is never closed would swallow the rows after it unnoticed."""
    lines = map(partial(_unquoted, delimiter, usual), file) if usual > 1 else file
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line, width = 0, 0
    try:
        for row in reader:
            if reader.line_num > line + 1 and _swallows_a_row(row, delimiter, width):
                raise csv.Error
            line, width = reader.line_num, len(row) or width
            yield row
    except csv.Error:
        place = f"{file_name}, line {line + 1}"
        raise InputError(f"{place}, opens a quote that it does not close.") from None


def _swallows_a_row(row: list[str], delimiter: str, width: int) -> bool:
    inner = (text.split(delimiter) for cell in row for text in cell.splitlines()[1:])
    return any(len(r) == width > 1 and any(map(_BARE_NUMBER.fullmatch, r)) for r in inner)


def _unquoted(delimiter: str, usual: int, line: str) -> str:
    """A line that is one quoted cell, and holds a row, is that row."""
    if match := _QUOTED_LINE.match(line.rstrip("\r\n")):
        inner = match[1].replace('""', '"')
        if '"' in inner or len(_cells(inner, delimiter)) >= usual:
            return inner + "\n" if delimiter in inner else line
    return line
