"""A table of text with resolved headings, and how its columns are found."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportkit.data.files.grid import Cells
from reportkit.data.values.cells import (
    FOOTNOTE_SIGNS,
    NOTE_REFERENCE,
    UNCALCULATED,
    UNDECIDED,
    fold,
    read_cell,
    split_list,
    tidy,
)
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import Names
from reportkit.text.words import listed, quoted

SAMPLE_ROWS = 60
_MOST_CATEGORIES = 50
_FEWEST_IN_CATEGORY = 5
_PLAIN_NUMBERS = re.compile(r"(-?[0-9]+(\.[0-9]+)?\n+)+")
_UNKNOWN = {
    UNCALCULATED: "holds a formula with no saved value. Open the workbook, have it calculate, and "
    "save it again.",
    UNDECIDED: "may be masked by a conditional format, whose rule only a spreadsheet can work out. "
    "Save the sheet as CSV, which holds what it shows.",
}


@lru_cache(maxsize=100_000)
def heading_key(text: str) -> str:
    """A heading without its case, spacing, accents and punctuation. `#` and `%` carry meaning."""
    bare = NOTE_REFERENCE.sub("", text).rstrip(FOOTNOTE_SIGNS)
    letters = unicodedata.normalize("NFKD", fold(bare))
    return re.sub(r"[^\w#%<>+]|_", "", letters) or letters


def heading_words(text: str) -> str:
    """A heading in lower case, with `snake_case` and `CamelCase` taken apart."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", NOTE_REFERENCE.sub("", text)))


def position(column: int) -> str:
    """How a parameter names this column."""
    return f"#{column + 1}"


class Unread(NamedTuple):
    """A row that the file hides, or says that it leaves out."""

    reason: str
    row: int | None = None
    unit: str = ""
    name: str = ""


@dataclass(frozen=True, repr=False)
class Sheet(Cells):
    """The rows under the headings. A column is its position in the file, from 0."""

    parts: tuple[tuple[str, ...], ...]  # each column's heading cells, top to bottom
    own: tuple[str, ...]  # the one of those that is in the main row of headings
    decimal: str | None = None  # "point" or "comma", where the user said which
    footer: tuple[str, ...] = ()  # the lines below the table
    cautions: tuple[str, ...] = ()
    on_absent_rows: tuple[str, ...] = ()  # more cautions, which a publisher's reader may better
    unread: tuple[Unread, ...] = ()
    # For a column that was moved here: its own sheet and column, and each row's number there.
    origins: dict[int, tuple["Sheet", int, pd.Series]] = field(default_factory=dict)
    holds_people: bool = False  # so no message may quote a cell
    is_part: bool = False  # one indicator's rows, which may lack a value that `where` names

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[int]:
        return [int(column) for column in self.cells.columns]

    @cached_property
    def headings(self) -> tuple[str, ...]:
        """For each position, the shortest name that `find` takes to mean that column."""
        names = []
        for column, own in enumerate(self.own):
            shortest_first = reversed(self.spellings(column))
            unique = (name for name in shortest_first if self._named(name) == [column])
            fallback = f"{' / '.join(self.parts[column])} #{column + 1}".strip()
            names.append(next((name for name in unique if own in name), fallback))
        return tuple(names)

    def words(self, column: int) -> str:
        """The words of the whole heading."""
        return heading_words(" ".join(self.parts[column]))

    def spellings(self, column: int) -> list[str]:
        """A heading of several rows answers to any of its parts, read down or up. Longest first."""
        parts = self.parts[column][-5:]
        chosen = (some for size in range(len(parts), 0, -1) for some in combinations(parts, size))
        return [" / ".join(order) for some in chosen for order in (some[::-1], some)]

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for column in range(len(self.parts)):
            if column in self.hidden_columns and column not in self.cells:
                continue
            for key in set(map(heading_key, self.spellings(column))):
                found.setdefault(key, []).append(column)
        return found

    def matches(self, name: str) -> list[int]:
        """Every column that a name could mean. An exact spelling beats a loose one."""
        name = tidy(name)
        if (by_number := re.fullmatch(r"(.* )?#([0-9]{1,6})", name)) and name not in self.own:
            column = int(by_number[2]) - 1
            if column in self.cells and (not by_number[1] or name in self.headings):
                return [column]
        return self._named(name)

    def _named(self, name: str) -> list[int]:
        key = heading_key(name)
        loose = self._by_key.get(key, [])
        if len(loose) < 2:
            return loose
        exact = [column for column in loose if self.own[column] == name]
        return exact or [c for c in loose if heading_key(self.own[c]) == key] or loose

    def has(self, name: str) -> bool:
        return bool(self.matches(name))

    def find(self, name: str, role: str = "") -> int:
        """The one column with this name, or at a position such as `#5`."""
        found = self.matches(name)
        if len(found) == 1 and found[0] in self.cells:
            return found[0]
        asked = quoted(name) + (f" (for {role})" if role else "")
        if len(found) == 1:
            raise InputError(f"In {self.file_name}, give {asked} by its position: #{found[0] + 1}.")
        if found:
            options = (f"#{c + 1} ({quoted(' / '.join(self.parts[c]))})" for c in found)
            raise InputError(
                f"{self.file_name} has {len(found)} columns named {asked}. "
                f"Give one by its position: {listed(options, last='or')}."
            )
        hidden = (spelling for c in self.hidden_columns for spelling in self.spellings(c))
        if heading_key(name) in map(heading_key, hidden):
            raise InputError(f"In {self.file_name}, the column {asked} is hidden. Unhide it.")
        shown = [c for c, parts in enumerate(self.parts) if parts and c not in self.hidden_columns]
        hint = did_you_mean(name, (self.headings[column] for column in shown))
        raise InputError(
            f"{self.file_name} has no column {asked}.{hint} "
            f"Its columns are {self.named(shown, 15)}."
        )

    def find_all(self, names: Names | None, role: str = "") -> list[int]:
        """Return the one column of each name in a list."""
        return [self.find(name, role) for name in split_list(names, self.has)]

    def named(self, columns: list[int], most: int = 7, last: str = "and") -> str:
        return listed((quoted(self.headings[column]) for column in columns), most, last)

    def distinct(self, column: int) -> tuple[NDArray[np.intp], pd.Series]:
        """Each row's code, and the tidied text of each code: work on a long column once a value."""
        codes, found = pd.factorize(self.cells[column])
        values = pd.Series(found, dtype="str")
        untidy = values.str.contains("[^ -~]|  ")
        if untidy.any():
            values[untidy] = values[untidy].map(tidy)
        return codes, values

    def quotable(self, column: int) -> list[str]:
        """Values that a message may offer. Among people, only categories that several share."""
        codes, values = self.distinct(column)
        if not self.holds_people:
            return sorted(set(values[:5000]))
        shared = np.bincount(codes, minlength=len(values)) >= _FEWEST_IN_CATEGORY
        return sorted(set(values[shared])) if len(values) <= _MOST_CATEGORIES else []

    def text(self, column: int) -> pd.Series:
        codes, values = self.distinct(column)
        return self.by_row(values.array, codes)

    def by_row(self, values: Any, codes: NDArray[np.intp]) -> pd.Series:
        """Return each row's value, from an array with one for each of the codes from `distinct`."""
        return pd.Series(values.take(codes), self.cells.index, copy=False)

    def take(self, rows: Any) -> Self:
        """The rows where a mask is true."""
        mask = np.asarray(rows, dtype=bool)
        if mask.all():
            return self
        end = len(mask) - mask[::-1].argmax()  # a filter costs as much as the rows that it passes
        rows = replace(self, cells=self.cells.iloc[:end][mask[:end]])
        rows.__dict__.update({k: v for k, v in vars(self).items() if k in ("headings", "_by_key")})
        return rows

    def only(self, rows: Collection[int]) -> Self:
        """Return the rows with these numbers."""
        return self.take(self.cells.index.isin(rows))

    def unread_rows(self) -> pd.DataFrame:
        """For the list of what was left out. People are counted, never listed."""
        types = {"row": "Int64", "unit": "str", "name": "str", "reason": "str"}
        rows = pd.DataFrame(list(self.unread), columns=Unread._fields).astype(types)[list(types)]
        if not self.holds_people:
            return rows
        return rows[:1].assign(row=pd.array([None], "Int64"), people=float(len(rows)))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def cautioning(self, *cautions: str) -> Self:
        return replace(self, cautions=self.cautions + cautions)

    def with_text(self, column: int, text: pd.Series) -> Self:
        """Return the sheet with other text in one of its columns."""
        cells = self.cells.copy(deep=False)
        cells[column] = text.astype("str")
        return replace(self, cells=cells)

    def with_column(self, heading: str, text: pd.Series) -> Self:
        """Return the sheet with one more column, at the right."""
        wider = self.with_text(len(self.parts), text)
        return replace(wider, parts=(*self.parts, (heading,)), own=(*self.own, heading))

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Rows from all through the table, as plain objects."""
        rows = self.cells.iloc[:: max(1, len(self) // SAMPLE_ROWS)]
        return pd.DataFrame(rows.to_numpy(), rows.index, rows.columns, dtype=object)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold figures rather than labels."""
        texts = self.sample.to_numpy().T.tolist()
        return [c for c, column in zip(self.columns, texts, strict=True) if holds_figures(column)]

    def home(self, column: int) -> "Sheet":
        """Return the sheet that a column came from, whose way of writing numbers it has."""
        return self.origins[column][0] if column in self.origins else self

    def place(self, row: Any, column: int) -> str:
        home, there, rows = self.origins.get(column, (self, column, pd.Series()))
        if pd.notna(rows.get(row)):
            return home.place(int(rows[row]), there)
        return f"{self.file_name}, row {row}, column {quoted(self.headings[column])}"

    def refuse(self, row: Any, column: int, problem: str) -> NoReturn:
        value = "the cell" if self.holds_people else quoted(tidy(str(self.cells.at[row, column])))
        raise InputError(f"{self.place(row, column)}: {value} {problem}")

    def refuse_column(self, column: int, problem: str) -> NoReturn:
        raise InputError(f"In {self.file_name}, {self.named([column])} {problem}")

    def require(self, good: pd.Series, column: int, problem: str) -> None:
        """Refuse the first row where `good` is false."""
        bad = good.index[~good.to_numpy(dtype=bool)]
        if len(bad):
            others = f" The same goes for {len(bad) - 1:,} more." if len(bad) > 1 else ""
            self.refuse(bad[0], column, problem + others)

    def require_known(self, column: int) -> None:
        """Refuse a workbook's cell whose text only a spreadsheet can work out."""
        for text, problem in _UNKNOWN.items() if self.sheet_name else ():
            if (unknown := self.cells[column] == text).any():
                raise InputError(f"{self.place(unknown.idxmax(), column)} {problem}")

    def require_unmerged(self, column: int) -> None:
        """A label that is merged over several rows belongs to each of them. A figure may not."""
        for _, first, last in (merge for merge in self.merged if merge[0] == column):
            rows = self.cells[column].loc[first:last]
            if len(rows) > 1 and read_cell(rows.iloc[0]).kind in ("number", "bounded"):
                problem = f"is merged over rows {first} to {last}. Give each row its own figure."
                self.refuse(rows.index[0], column, problem)


def holds_figures(texts: list[str]) -> bool:
    if _PLAIN_NUMBERS.fullmatch("\n".join([*texts, ""])):
        return True
    cells = [read_cell(text) for text in texts]
    units = {cell.unit for cell in cells if cell.unit}  # `12 High Street` has one of its own
    figures = sum(
        c.kind in ("number", "bounded") and (not c.unit or len(units) == 1) for c in cells
    )
    others = sum(cell.kind in ("number", "bounded", "word", "garbled") for cell in cells) - figures
    return figures > 0 and figures >= others
