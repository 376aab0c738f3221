"""Rank each draw of the units' scores, and summarise where every unit tends to land.

Higher scores are better, and rank 1 and quartile 1 are best. Only a histogram of each unit's
ranks is kept, so memory does not grow with the number of draws.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reportkit.stats.tally import runs, sum_by, tally_all

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Labels = ArrayLike | None  # (units,)
Shape = tuple[int, ...]


# Histograms hold every place up to 5,000 units. Past that, neighbouring places share a bin.
HISTOGRAM_CELLS = 25_000_000
FEWEST_BINS = 256
_CELLS_AT_ONCE = 100_000
_CELLS_READ = 2_000_000
_CELLS_WAITING = 12_000_000  # of drawn orders, before they are counted


@dataclass(frozen=True)
class RankSummary:
    """One entry per unit in every array."""

    expected_rank: Floats
    expected_rank_error: Floats  # Monte Carlo standard error
    rank: Integers  # of the expected rank; ties share the best place
    pcer: Floats
    median: Floats  # ends in .5 where two places have an equal claim
    low: Integers
    high: Integers
    model_low: Integers  # the draws' own limits, which `low` and `high` may go beyond
    model_high: Integers
    out_of: Integers  # how many units it was ranked among
    quartile: Integers
    p_quartile: Floats
    quartile_probabilities: Floats  # (units, 4)
    p_best: Floats
    p_top: Floats
    p_worst: Floats
    p_bottom: Floats
    draws: int
    _histograms: "list[_Histogram]" = field(repr=False)
    within: "RankSummary | None" = None  # among the units of its group
    spans_own: bool = False  # the limits also span those from each unit's own data

    def distribution(self, unit: int) -> Floats:
        """The chance of each rank, from 1 to `out_of[unit]`."""
        return next(h for h in self._histograms if h.size == self.out_of[unit]).distribution(unit)

    def distribution_by(self, labels: Integers) -> Floats:
        """(labels, ranks): the sum of `distribution` over the units with each label, from 0."""
        (whole,) = self._histograms
        return whole.distribution_by(labels)


def quartile_of(rank: ArrayLike, out_of: ArrayLike) -> Integers:
    """The quarter of the table that holds the middle of a place.

    A place that straddles an outer quarter line goes inwards, so the top and bottom quarters
    are always the same size. The middle place of an odd table goes to the second quarter.
    """
    position, out_of = 4 * np.asarray(rank) - 2, np.asarray(out_of)
    return 1 + (position >= out_of).astype(int) + (position > 2 * out_of) + (position > 3 * out_of)


def places(values: Floats) -> tuple[Integers, Integers]:
    """The first and last place of each value's tie, counting from the smallest."""
    ordered = np.sort(values)
    return np.searchsorted(ordered, values, "left") + 1, np.searchsorted(ordered, values, "right")


def identical_units(*columns: ArrayLike) -> Integers:
    """A label shared by units that agree in every column: the `twins` of a tally."""
    rows = np.column_stack([np.asarray(column, dtype=float) for column in columns])
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def first_twins(twins: np.ndarray) -> Integers:
    """Return, for each unit, the position of the first with the same label."""
    _, first, label = np.unique(twins, return_index=True, return_inverse=True)
    return first[label]


def pool_twins(values: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """Return (..., units) values in which units with the same label share their mean."""
    return (sum_by(twins, values, 0) / np.bincount(twins))[..., twins]


def narrow_codes(labels: ArrayLike) -> np.ndarray:
    """Return each label's number from 0, in the narrowest type, which is the quickest to sort."""
    names, codes = np.unique(np.asarray(labels), return_inverse=True)
    return codes.astype(np.min_scalar_type(len(names)))


def ascending_order(scores: NDArray[np.floating], shapes: Sequence[Shape] = ()) -> Integers:
    """Argsort along the last axis, done as a plain sort with each index in its score's last bits.

    Negated scores give exactly the reverse order, ties too, which argsort does not promise.
    Which is faster depends on the processor (`benchmarks.ordering_speed`). With `shapes`, the axis
    holds so many groups of each size in turn, and each group is sorted in its own place.
    """
    *rows, size = scores.shape
    mask, start = (1 << size.bit_length()) - 1, 0
    keys = np.ascontiguousarray(scores, dtype=np.float64).view(np.int64) & ~mask
    keys |= np.arange(size)
    for groups, each in shapes or [(1, size)]:
        alike = keys.view(np.float64)[..., start : (start := start + groups * each)]
        alike.reshape(*rows, groups, each).sort(axis=-1)
    keys &= mask
    return keys


class RankTally:
    """Counts ranks chunk by chunk.

    `top` is the k of `p_top` and `p_bottom`. `groups` (units,) adds ranks inside each group.
    `twins` (units,) labels units with identical data, which are pooled and so get equal results.
    """

    def __init__(
        self, units: int, top: int = 1, groups: Labels = None, twins: Labels = None
    ) -> None:
        self.units, self.draws = units, 0
        labels = np.arange(units) if twins is None else narrow_codes(twins)
        self._overall = _Places(np.zeros(units, dtype=int), labels, top)
        self._within = None if groups is None else _Places(narrow_codes(groups), labels, top)

    def add(self, chunk: NDArray[np.floating]) -> None:
        """Rank a (draws, units) array of finite scores."""
        if chunk.ndim != 2 or chunk.shape[1] != self.units:
            raise ValueError(f"Scores must have shape (draws, {self.units}), not {chunk.shape}.")
        if not np.isfinite(chunk).all():
            raise ValueError("Scores must be finite to be ranked.")
        for places in filter(None, (self._overall, self._within)):
            places.add(chunk)
        self.draws += len(chunk)

    def summary(self, level: float, expected_rank: Floats | None = None) -> RankSummary:
        """Summarise the draws so far. A more exact `expected_rank` replaces the tallied one."""
        within = self._summarise(self._within, level) if self._within else None
        return replace(self._summarise(self._overall, level, expected_rank), within=within)

    def _summarise(
        self, places: "_Places", level: float, expected_rank: Floats | None = None
    ) -> RankSummary:
        places.count_waiting()
        parts = [histogram.summarise(level, expected_rank) for histogram in places.histograms]
        joined = _joined(parts, np.argsort(places.members))
        chances = joined["quartile_probabilities"]
        return RankSummary(
            expected_rank_error=joined.pop("sd") / np.sqrt(self.draws),
            pcer=100 * (joined["expected_rank"] - 0.5) / joined["out_of"],
            p_quartile=chances[np.arange(self.units), joined["quartile"] - 1],
            model_low=joined["low"],
            model_high=joined["high"],
            draws=self.draws,
            _histograms=places.histograms,
            **joined,
        )


def summarise_ranks(
    chunks: Iterable[NDArray[np.floating]],
    units: int,
    level: float,
    top: int = 1,
    groups: Labels = None,
    twins: Labels = None,
) -> RankSummary:
    """Tally (draws, units) chunks of scores and summarise them: see `RankTally`."""
    tally = RankTally(units, top, groups, twins)
    tally_all(chunks, tally.add)
    return tally.summary(level)


def _joined(parts: list[dict[str, NDArray]], order: np.ndarray) -> dict[str, Any]:
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


class _Places:
    """Counts the places that units take in their groups. Groups of one size share a histogram."""

    def __init__(self, groups: Integers, twins: Integers, top: int) -> None:
        by_group = np.argsort(groups, kind="stable")
        sizes = np.bincount(groups)[groups[by_group]]
        bins = max(FEWEST_BINS, HISTOGRAM_CELLS // len(groups))
        labels = groups.astype(int) * len(groups) + twins
        alike = [by_group[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        self.histograms = [_Histogram(members, labels, top, bins) for members in alike]
        self.members = np.concatenate(alike, axis=None)
        self._shapes = [members.shape for members in alike]
        # All the histograms lie end to end, so that one call counts in them all.
        self._counts = np.zeros(sum(prod(each.shape) for each in self.histograms), np.int32)
        self._rank_sums = np.zeros(sum(each.shape[1] for each in self.histograms))
        cell, column, by_member = 0, 0, []
        for each in self.histograms:
            ranks, width = np.tile(np.arange(each.size, 0, -1), len(each.members)), each.shape[1]
            rows = cell - column + (np.searchsorted(each.edges, ranks) - 1) * width
            by_member.append([ranks, rows, column + each.column.astype(int)])
            each.counts = self._counts[cell : (cell := cell + prod(each.shape))].reshape(each.shape)
            each.rank_sums = self._rank_sums[column : (column := column + width)]
        self._ranks, self._row_start, columns = np.hstack(by_member)
        self._columns = narrow_codes(columns)
        self._waiting: list[NDArray[np.integer]] = []

    def add(self, chunk: NDArray[np.floating]) -> None:
        if self._shapes != [(1, len(self.members))]:
            chunk = chunk.take(self.members, axis=1)
        self._waiting.append(order := self._columns.take(ascending_order(chunk, self._shapes)))
        if self.histograms[-1].binned:
            ranks = np.tile(self._ranks.astype(float), len(order))
            self._rank_sums += np.bincount(order.ravel(), ranks, len(self._rank_sums))
        if len(self._waiting) * order.size >= min(_CELLS_WAITING, self._counts.size):
            self.count_waiting()

    def count_waiting(self) -> None:
        """Many draws at once, place by place, so the row being written stays in the cache."""
        if self._waiting:
            orders, self._waiting = np.concatenate(self._waiting), []
            for some in runs(len(self.members), len(orders), _CELLS_AT_ONCE):
                cells = np.add(orders[:, some].T, self._row_start[some, None], order="C")
                np.add.at(self._counts, cells.ravel(), np.int32(1))


def _bin_edges(size: int, bins: int, top: int) -> Integers:
    """0, then the last place of each bin. Bins are symmetric, and finest at the table's ends."""
    if size <= bins:
        return np.arange(size + 1)
    spread = np.rint(size * np.sin(np.linspace(0, np.pi / 2, bins)) ** 2).astype(int)
    quarters = np.cumsum(np.bincount(quartile_of(np.arange(1, size + 1), size)))
    edges = np.concatenate([spread, quarters, [1, top]])
    return np.union1d(edges, size - edges)


class _Histogram:
    """The ranks of `members`, a (groups, size) array of units that compete along its rows."""

    counts: NDArray[np.int32]  # (bins, columns), in which twins share a column
    rank_sums: Floats  # by column, where places share bins

    def __init__(self, members: Integers, twins: Integers, top: int, bins: int) -> None:
        self.members, self.size = members, members.shape[1]
        self.top = min(top, self.size)
        self.edges = _bin_edges(self.size, bins, self.top)
        self.binned = len(self.edges) <= self.size
        labels = twins[members.ravel()]
        are_pooled = len(np.unique(labels)) < members.size
        self.column = narrow_codes(labels if are_pooled else np.arange(members.size))
        self.shape = len(self.edges) - 1, int(self.column.max()) + 1

    def distribution(self, unit: int) -> Floats:
        counts = self.counts[:, self.column[np.flatnonzero(self.members == unit)[0]]]
        widths = np.diff(self.edges)
        return np.repeat(counts / counts.sum() / widths, widths)

    def distribution_by(self, labels: Integers) -> Floats:
        by_label, widths = np.argsort(labels, kind="stable"), np.diff(self.edges)
        columns, starts = self.column[by_label], np.unique(labels[by_label], True)[1]
        shares = 1 / self.counts.sum(axis=0)[columns]
        by_bin = [np.add.reduceat(row.take(columns) * shares, starts) for row in self.counts]
        return np.repeat(np.transpose(by_bin) / widths, widths, axis=1)

    def summarise(self, level: float, expected_rank: Floats | None) -> dict[str, NDArray]:
        bins, columns = self.shape
        parts = [self._read(some, level) for some in runs(columns, bins, _CELLS_READ)]
        result = _joined(parts, self.column)
        if expected_rank is not None:
            result["expected_rank"] = expected_rank[self.members.ravel()]
        ties = [places(group) for group in result["expected_rank"].reshape(self.members.shape)]
        first, last = (np.concatenate(side) for side in zip(*ties, strict=True))
        return result | {
            "rank": first,
            "quartile": quartile_of((first + last) / 2, self.size),
            "out_of": np.full(self.members.size, self.size),
        }

    def _read(self, columns: slice, level: float) -> dict[str, NDArray]:
        """Summaries of some columns. Limits are rounded outwards to the edges of their bins."""
        counts, first, last = self.counts[:, columns], self.edges[:-1] + 1, self.edges[1:]
        running, middle = np.zeros((len(counts) + 1, counts.shape[1])), (first + last) / 2
        for before, row, after in zip(running, counts, running[1:], strict=False):
            np.add(before, row, out=after)  # `cumsum` would stride down one column at a time
        total = running[-1]

        def bins_of_tails(share: float) -> Integers:
            needed = np.maximum(np.ceil(share * total - 1e-6), 1)
            return _last_below(running, np.array([needed, total - needed + 1]))

        def chance_up_to(places: ArrayLike) -> Floats:
            return running[np.searchsorted(self.edges, places)] / total

        low, high = bins_of_tails((1 - level) / 2)
        # Summed by parts. Floats hold these sums, in any order, exactly.
        mean, mean_square = -np.diff([middle, middle**2], append=0) @ running[1:] / total
        quarter = quartile_of(np.arange(1, self.size + 1), self.size)
        quarters = np.bincount(quarter, minlength=5).cumsum()
        return {
            "expected_rank": self.rank_sums[columns] / total if self.binned else mean,
            "sd": np.sqrt(np.maximum(mean_square - mean**2, 0)),
            "median": middle[bins_of_tails(0.5)].mean(axis=0),
            "low": first[low],
            "high": last[high],
            "quartile_probabilities": np.diff(chance_up_to(quarters).T),
            "p_best": chance_up_to(1),
            "p_top": chance_up_to(self.top),
            "p_worst": 1 - chance_up_to(self.size - 1),
            "p_bottom": 1 - chance_up_to(self.size - self.top),
        }


def _last_below(running: Floats, needed: Floats) -> Integers:
    """Return, by bisection, the last row at which each column's running total is below `needed`."""
    found, columns = np.zeros(needed.shape, int), np.arange(running.shape[1])
    for power in reversed(range(len(running).bit_length())):
        further = np.minimum(found + 2**power, len(running) - 1)
        found = np.where(running[further, columns] < needed, further, found)
    return found
