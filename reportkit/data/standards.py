"""Standard populations, and how a file's age groups are matched to them."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from reportkit.data.composite.ages import OPEN_END, US_2000, AgeGroup
from reportkit.errors import InputError
from reportkit.text.words import listed

# The people in each group, by the age at which it starts. The last has no end.
STANDARDS: dict[str, dict[int, int]] = {
    "esp2013": dict(zip([0, 1, *range(5, 100, 5)], [
        1_000, 4_000, 5_500, 5_500, 5_500, 6_000, 6_000, 6_500, 7_000, 7_000, 7_000,
        7_000, 6_500, 6_000, 5_500, 5_000, 4_000, 2_500, 1_500, 800, 200,
    ], strict=True)),
    "us2000": US_2000,
    "who2000": dict(zip(range(0, 105, 5), [
        88_569, 86_870, 85_970, 84_670, 82_171, 79_272, 76_073, 71_475, 65_877, 60_379, 53_681,
        45_484, 37_187, 29_590, 22_092, 15_195, 9_097, 4_398, 1_500, 400, 50,
    ], strict=True)),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Standard:
    """The age groups that a rate is made of, youngest first, and their weights, which add to 1.

    A measure's rows hold each group's figures side by side: `events 0`, `events 1` and so on.
    """

    name: str  # one of `STANDARDS`, or empty for the file's own weights
    groups: tuple[AgeGroup, ...]
    weights: np.ndarray

    @property
    def ages(self) -> AgeGroup:
        return AgeGroup(self.groups[0].start, self.groups[-1].end)

    @property
    def is_limited(self) -> bool:
        return self.ages != (0, OPEN_END)

    def columns(self, role: str) -> list[str]:
        return [f"{role} {position}" for position in range(len(self.groups))]

    def by_age(self, rows: pd.DataFrame, role: str) -> np.ndarray:
        """(units, groups)."""
        return rows[self.columns(role)].to_numpy(float)

    def with_cells(self, rows: pd.DataFrame, **cells: np.ndarray) -> pd.DataFrame:
        """The rows with these (units, groups) figures, and each one's total under its own name."""
        parts = [pd.DataFrame(v, rows.index, self.columns(role)) for role, v in cells.items()]
        rows = rows.drop(columns=[name for part in parts for name in part], errors="ignore")
        totals = {role: values.sum(axis=1) for role, values in cells.items()}
        return pd.concat([rows.assign(**totals), *parts], axis=1)


def match_standard(
    groups: Collection[AgeGroup], name: str, people: dict[int, float], place: str
) -> Standard:
    """Narrow groups are added up into the standard's, and a wide one takes the sum of its weights.

    `people` is as in `STANDARDS`.
    """
    first, last = min(group.start for group in groups), max(group.end for group in groups)
    cuts = {*people, OPEN_END}

    def fits(group: AgeGroup) -> bool:
        is_wide = any(group.start < cut < group.end for cut in cuts)
        return all(age in cuts for age in group if is_wide or age in (first, last))

    if misfits := sorted(group for group in groups if not fits(group)):
        theirs = (AgeGroup(*ages).label for ages in pairwise(sorted(cuts)))
        raise InputError(
            f"{place} has age groups that do not fit {name}: "
            f"{listed((group.label for group in misfits), 8)}. Its groups are "
            f"{listed(theirs, 25)}. Each of yours must be a run of those, or with others make up "
            "one of them. Write an open last group as 90+. For other groups, set standard to a "
            "column of weights."
        )
    kept = [
        cut
        for cut in sorted(cuts)
        if first <= cut <= last and not any(group.start < cut < group.end for group in groups)
    ]
    bands = tuple(AgeGroup(*ages) for ages in pairwise(kept))
    weights = np.array([sum(n for age, n in people.items() if a <= age < b) for a, b in bands])
    return Standard(name, bands, weights / weights.sum())
