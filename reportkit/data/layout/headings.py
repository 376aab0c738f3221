"""Which of a grid's first rows are its headings, and what they call each column."""

import re
from collections.abc import Iterator
from statistics import median, mode

from reportkit.data.files.grid import Grid
from reportkit.data.layout.sheet import holds_figures
from reportkit.data.values.cells import read_cell, tidy

_PERIOD = re.compile(r"(19|20)\d\d( ?[-–/] ?\d{2,4})?")
NOTE = re.compile(
    r"(data )?(sources?|notes?|footnotes?|bron|quelle|generated|exported|downloaded)\b[^:]{0,12}:"
    r"|[*†‡#]+ |©|-{3}",
    re.IGNORECASE,
)
RULE = re.compile(r"[-=_:+ ]*(---|===|___)[-=_:+ ]*")
_EITHER = {"c", "s", "u", "x", "z", "low", "nr"}  # a heading in one file, a mark in another
_BANDS = ("bounded", "fraction")  # as are `0-4` and `19/20`
_COUNTING = [str(number) for number in range(1, 300)]  # a row that numbers the columns
_MOST_HEADING_ROWS = 6
_MOST_COLUMNS = 500

Row = list[str]


class Head:
    """The first rows of a grid, and what they show about its columns."""

    def __init__(self, grid: Grid) -> None:
        self.whole_rows: list[Row] = grid.head.to_numpy().tolist()
        # So many columns show the layout as well as all of them do.
        self.rows = [_clean(row[:_MOST_COLUMNS]) for row in self.whole_rows]
        wide = [row for row in self.rows if filled_count(row) > 1]
        with_figures = [row for row in wide if any(map(is_figure, row))]
        body = (with_figures if 3 * len(with_figures) >= len(wide) else wide)[-60:]
        columns = [list(column) for column in zip(*body, strict=True)]
        self.width = median(map(filled_count, body)) if body else 0
        self.used = [i for i, column in enumerate(columns) if any(column)]
        self.figures = [i for i in self.used if holds_figures(columns[i])]
        self.labels = [i for i in self.used if i not in self.figures]
        self.years = {i for i in self.figures if len(body) > 2 and _holds_years(columns[i])}
        self.units = {i: mode(read_cell(text).unit for text in columns[i]) for i in self.figures}
        numbered = (row for row in wide if "number" in self._kinds(row))
        self.known_labels = {(i, row[i]) for row in numbered for i in self.labels if row[i]}

    def whole(self, position: int) -> Row:
        return _clean(self.whole_rows[position])

    def has_known_label(self, row: Row) -> bool:
        """A ward that other rows have, beside their numbers, shows this row to be one of them."""
        return any((i, row[i]) in self.known_labels for i in self.labels)

    def count(self, row: Row) -> tuple[int, int, int]:
        """In the columns of figures: a row's words, its years or bands, and its numbers."""
        kinds = list(self._kinds(row))
        return kinds.count("word"), kinds.count("year"), kinds.count("number")

    def _kinds(self, row: Row) -> Iterator[str]:
        for i in self.figures:
            cell = read_cell(row[i])
            if _PERIOD.fullmatch(row[i]) and i in self.years:
                yield "number"
            elif _PERIOD.fullmatch(row[i]) or cell.kind in _BANDS or row[i].lower() in _EITHER:
                yield "year"
            elif cell.kind == "number" and cell.unit in ("", self.units[i]):
                yield "number"
            elif cell.kind in ("word", "garbled", "number") or row[i] == "#":
                yield "word"

    def is_data(self, row: Row) -> bool:
        words, years, numbers = self.count(row)
        return numbers > words + years and filled_count(row) >= self.width

    def main_row(self) -> int | None:
        """The row that names most columns of figures, before the figures are under way."""
        if not self.figures:
            least = max(2, self.width - 1, self.width / 2 + 1)
            return next((i for i, row in enumerate(self.rows) if filled_count(row) >= least), None)
        best, best_score, data_rows = None, (0, 0), 0
        for i, row in enumerate(self.rows):
            words, years, numbers = self.count(row)
            score = (words + (0 if data_rows else years), min(filled_count(row), int(self.width)))
            is_prose = NOTE.match(first_text(row)) and filled_count(row) != self.width
            is_record = best is not None and self.has_known_label(row)
            if score[0] > numbers and filled_count(row) > 1 and not (is_prose or is_record):
                is_rival = best is not None and score == best_score and not data_rows
                if score > best_score or (is_rival and words and self.outranks(i, best or 0)):
                    best, best_score = i, score
            data_rows += self.is_data(row)
            if data_rows > 2 or (data_rows and best_score[0] == len(self.figures)):
                break
        return best

    def outranks(self, later: int, earlier: int) -> bool:
        """A title can look like headings. It stands apart from the table, or is wider than it."""
        row, title = self.rows[later], self.rows[earlier]
        apart = any(filled_count(between) < 2 for between in self.rows[earlier + 1 : later])
        wider = filled_count(title) > filled_count(row) >= self.width
        is_title = apart or (wider and not self.repeats_labels(row, title))
        return is_title and len(set(filter(None, row))) == filled_count(row)

    def repeats_labels(self, row: Row, above: Row) -> bool:
        return all(row[i] in ("", above[i]) for i in self.labels)

    def spans(self, row: Row, below: Row) -> bool:
        """Whether a row groups the headings below it, as a title or a `Year, 2020` does not."""
        if not any(row[self.used[0] + 1 :]) or NOTE.match(first_text(row)):
            return False
        names = list(filter(None, below))
        stands_alone = any(row[i] and not below[i] for i in self.used)
        repeats = len(set(names)) < len(names)
        return not row[self.used[0]] or stands_alone or repeats or filled_count(row) >= len(names)

    def continues(self, row: Row, above: Row) -> bool:
        """Whether a row under the headings holds more of them, such as units or codes."""
        words, years, numbers = self.count(row)
        unlabelled = self.repeats_labels(row, above)
        if self.labels and [t.strip("()") for t in row if t] == _COUNTING[: len(self.used)]:
            return True
        if numbers or not (words or (years and unlabelled and self.labels)):
            return False
        cells = [row[i] for i in self.figures if row[i]]
        if not unlabelled and (self.has_known_label(row) or any(map(_is_measured, cells))):
            return False
        distinct = len(set(cells)) == len(cells) == words > 1
        return unlabelled or distinct or all(text[0] in "([" for text in cells)


def find_heading_rows(head: Head, main: int) -> tuple[int, int]:
    top = bottom = main
    rows = head.rows
    while top and main - top < _MOST_HEADING_ROWS and head.spans(rows[top - 1], rows[top]):
        top -= 1
    last = min(len(rows) - 1, main + _MOST_HEADING_ROWS)
    while bottom < last and head.continues(rows[bottom + 1], rows[bottom]):
        bottom += 1
    return top, bottom


def heading_parts(rows: list[Row]) -> tuple[tuple[str, ...], ...]:
    """A heading over several columns is written once, at the left. Give it to each of them."""
    rows = [list(row) for row in rows]
    starts: set[int] = set()
    for depth, row in enumerate(rows[:-1]):
        starts |= {i for i, text in enumerate(row) if text}
        for i in range(1, len(row)):
            heads_another = any(lower[i] and lower[i - 1] for lower in rows[depth + 1 :])
            if i not in starts and heads_another:
                row[i] = row[i - 1]
    return tuple(tuple(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True))


def _clean(row: Row) -> Row:
    return ["" if RULE.fullmatch(text) else tidy(text) for text in row]


def _holds_years(column: Row) -> bool:
    return 2 * sum(bool(_PERIOD.fullmatch(text)) for text in column) > filled_count(column)


def _is_measured(text: str) -> bool:
    """`12 days` or `1O3`, but not `95% CI` or `2019 deaths`."""
    return bool(re.fullmatch(r"(?!(19|20)\d\d|9[059] ?%)\d[\d.,]* ?\w+", text))


def is_figure(text: str) -> bool:
    return read_cell(text).kind in ("number", "bounded")


def filled_count(row: Row) -> int:
    return sum(map(bool, row))


def first_text(row: Row) -> str:
    return next(filter(None, row), "")
