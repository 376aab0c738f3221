"""A table of text with resolved headings, and how its columns are found."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportkit.data.values.cells import FOOTNOTE_SIGNS, NOTE_REFERENCE, fold, read_cell, tidy
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError, did_you_mean

SAMPLE_ROWS = 60


@lru_cache(maxsize=20_000)
def heading_key(text: str) -> str:
    """A heading without its case, spacing, accents and punctuation. `#` and `%` carry meaning."""
    letters = unicodedata.normalize(
        "NFKD", fold(NOTE_REFERENCE.sub("", text).rstrip(FOOTNOTE_SIGNS))
    )
    return re.sub(r"[^\w#%<>+]|_", "", letters) or letters


def heading_words(text: str) -> str:
    """A heading in lower case, with `snake_case` and `CamelCase` taken apart."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", NOTE_REFERENCE.sub("", text)))


@dataclass(frozen=True, repr=False)
class Sheet:
    """A column is its position in the file, from 0. `cells` is indexed by the file's rows."""

    file_name: str
    cells: pd.DataFrame
    parts: tuple[tuple[str, ...], ...]  # each column's heading cells, top to bottom
    own: tuple[str, ...]  # the one of those that is in the main row of headings
    sheet_name: str | None = None
    delimiter: str | None = None
    decimal: str | None = None  # "point" or "comma", where the user said which
    merged: tuple[tuple[int, int, int], ...] = ()  # a cell's column, first row and last row
    footer: tuple[str, ...] = ()  # the lines below the table
    notes: tuple[str, ...] = ()  # how it was read
    cautions: tuple[str, ...] = ()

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
            for key in set(map(heading_key, self.spellings(column))):
                found.setdefault(key, []).append(column)
        return found

    def matches(self, name: str) -> list[int]:
        """Every column that a name could mean. An exact spelling beats a loose one."""
        name = tidy(name)
        if (position := re.fullmatch(r"(.* )?#([0-9]{1,6})", name)) and name not in self.own:
            column = int(position[2]) - 1
            if column in self.cells and (not position[1] or name in self.headings):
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
        if len(found) == 1:
            return found[0]
        asked = quoted(name) + (f" (for {role})" if role else "")
        if found:
            options = (f"#{c + 1} ({quoted(' / '.join(self.parts[c]))})" for c in found)
            raise InputError(
                f"{self.file_name} has {len(found)} columns named {asked}. "
                f"Give one by its position: {listed(options, last='or')}."
            )
        holding = [h for h in self.headings if heading_key(name) in heading_key(h)]
        hint = did_you_mean(name, self.headings) or (
            f" Did you mean {quoted(min(holding, key=len))}?" if holding else ""
        )
        raise InputError(
            f"{self.file_name} has no column {asked}.{hint} "
            f"Its columns are {self.named([c for c, parts in enumerate(self.parts) if parts], 15)}."
        )

    def named(self, columns: list[int], most: int = 6, last: str = "and") -> str:
        return listed((quoted(self.headings[column]) for column in columns), most, last)

    def distinct(self, column: int) -> tuple[NDArray[np.intp], pd.Series]:
        """Each row's code, and the tidied text of each code: work on a long column once a value."""
        codes, found = pd.factorize(self.cells[column])
        values = pd.Series(found, dtype="str")
        untidy = values.str.contains("[^ -~]|  ")
        if untidy.any():
            values[untidy] = values[untidy].map(tidy)
        return codes, values

    def text(self, column: int) -> pd.Series:
        codes, values = self.distinct(column)
        return values.take(codes).set_axis(self.cells.index)

    def take(self, rows: Any) -> Self:
        """The rows where a mask is true."""
        mask = np.asarray(rows, dtype=bool)
        if mask.all():
            return self
        rows = replace(self, cells=self.cells[mask])
        rows.__dict__.update({k: v for k, v in vars(self).items() if k in ("headings", "_by_key")})
        return rows

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Rows from all through the table, as plain objects."""
        return self.cells.iloc[:: max(1, len(self) // SAMPLE_ROWS)].astype(object)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold figures rather than labels."""
        return [column for column in self.columns if holds_figures(self.sample[column].tolist())]

    def place(self, row: Any, column: int) -> str:
        return f"{self.file_name}, row {row}, column {quoted(self.headings[column])}"

    def refuse(self, row: Any, column: int, problem: str) -> NoReturn:
        value = quoted(tidy(str(self.cells.at[row, column])))
        raise InputError(f"{self.place(row, column)}: {value} {problem}")

    def require(self, good: pd.Series, column: int, problem: str) -> None:
        """Refuse the first row where `good` is false."""
        bad = good.index[~good.to_numpy(dtype=bool)]
        if len(bad):
            others = f" The same goes for {len(bad) - 1:,} more." if len(bad) > 1 else ""
            self.refuse(bad[0], column, problem + others)

    def require_unmerged(self, column: int) -> None:
        """A label that is merged over several rows belongs to each of them. A figure may not."""
        for _, first, last in (merge for merge in self.merged if merge[0] == column):
            rows = self.cells[column].loc[first:last]
            if len(rows) > 1 and read_cell(rows.iloc[0]).kind in ("number", "bounded"):
                problem = f"is merged over rows {first} to {last}. Give each row its own figure."
                self.refuse(rows.index[0], column, problem)


def holds_figures(texts: list[str]) -> bool:
    cells = [read_cell(text) for text in texts]
    units = {cell.unit for cell in cells if cell.unit}  # `12 High Street` has one of its own
    figures = sum(
        c.kind in ("number", "bounded") and (not c.unit or len(units) == 1) for c in cells
    )
    others = sum(cell.kind in ("number", "bounded", "word", "garbled") for cell in cells) - figures
    return figures > 0 and figures >= others
