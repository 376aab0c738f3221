"""The measures that a table's arithmetic proves, and those that its values merely allow."""

from collections.abc import Iterator
from itertools import islice, permutations, product

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.column_evidence import crude_fit, figures_in, is_interval, some_rows
from reportkit.data.measures.estimates import stated_level
from reportkit.data.proposal.columns import LABELS
from reportkit.data.values.rate_scale import (
    SCALES,
    are_whole,
    gives_whole_counts,
    rounding_step,
    scale_against_counts,
)

Values = dict[str, str]  # parameters, as a report file gives them. A measure's subject is first.
_MOST_PARTS = 8  # columns of counts, past which their sums would fit too much by chance
_COUNTED = ("events", "trials", "exposure")


class Figures:
    """A few hundred rows of the columns of figures, by heading, and what they prove."""

    def __init__(self, sheet: Sheet, kinds: dict[str, str], tried: list[str]) -> None:
        self.sheet, self.kinds = some_rows(sheet), kinds
        self.names = names = [name for name in kinds if name in tried]
        self.table = table = pd.DataFrame({n: figures_in(self.sheet, sheet.find(n)) for n in names})
        self.counts = [name for name in names if kinds[name] in ("counts", "evenly spaced")]
        few = [name for name in self.counts if "," not in name] * (len(self.counts) <= _MOST_PARTS)
        runs = (few[start:end] for end in range(len(few) + 1) for start in range(end - 1)[-3:])
        self.sums = {",".join(run): table[run].sum(axis=1, skipna=False) for run in runs}
        self.varied = [name for name in names if table[name].nunique() > 1]
        self.means = table.mean().to_dict()
        self.alike = table.corr("spearman").fillna(0.5).to_dict()
        less = pd.DataFrame({name: table.gt(table[name], axis=0).sum() for name in names})
        self.below = (less > 20 * less.T).to_dict()  # `below[a][b]`: a is hardly ever more than b
        found = {measure["estimate"]: measure for measure in self._limits()}  # by printed figure
        quotients = self._quotients()
        measures = [*found.values(), *(measure for _, measure in quotients.values())]
        self.explained = {*quotients, *(name for measure in measures for name in measure.values())}
        for rate, (share, measure) in quotients.items():
            if rate not in found or share > 0.99:  # or else some rows may be standardised
                found[rate] = measure
                for expected, adjusted in islice(self._adjustments(measure), 1):
                    measure["expected_rate"] = expected
                    found.pop(adjusted, None)
        self.proven = [*found.values(), *self._rates_of_sums(), *self._rates_of_whole_counts()]

    def _brackets(self) -> Iterator[tuple[str, ...]]:
        """An estimate and two columns nearby that lie either side of it, and move with it."""
        for span, start in product(range(3, 7), range(len(self.names))):
            for x, low, high in permutations(self.names[start : start + span], 3):
                is_between = self.below[low][x] and self.below[x][high] and x in self.varied
                if is_between and min(self.alike[x][low], self.alike[x][high]) > 0.5:
                    is_wide = (self.table[high] / self.table[low]).median() > 2.5
                    # Counts may just be nested, and control limits surround what was expected.
                    is_due = any(self._expects(n, x) > 0.6 for n in self.counts)
                    if not (is_wide if x in self.counts else is_due):
                        yield x, low, high

    def _limits(self) -> Iterator[Values]:
        """Limits that are centred on their estimate, and any others laid out as those are."""
        yield from ({"estimate": name} for name in self.names if self.kinds[name] == "intervals")
        layouts = {t: tuple(np.diff([*map(self.names.index, t)])) for t in self._brackets()}
        centred = {layouts[t] for t in layouts if _is_centred(*(self.table[name] for name in t))}
        used: set[str] = set()
        for x, low, high in (t for t in layouts if layouts[t] in centred and used.isdisjoint(t)):
            used |= {x, low, high}
            level = stated_level(self.sheet, self.sheet.find(low))  # `run` insists on it
            stated = {} if level in (None, 0.95) else {"ci_level": f"{level:g}"}
            yield {"estimate": x, "ci_low": low, "ci_high": high} | stated

    def _expects(self, events: str, expected: str) -> float:
        """Return how closely the two move together, or 0 if their totals are far apart."""
        ratio = self.means[events] / (self.means[expected] or np.nan)
        return max(self.alike[events][expected], 0.1) if 0.7 < ratio < 1.4 else 0

    @np.errstate(all="ignore")
    def _quotients(self) -> dict[str, tuple[float, Values]]:
        """For each column that is a count over another: in what share of rows, and the roles."""
        found: dict[str, tuple[float, Values]] = {}
        table, logs = self.table, np.log10(self.table.to_numpy(float))
        for is_part, events, size in product((False, True), self.counts, self.names):
            rate = table[events] / (table[size] + table[events] if is_part else table[size])
            powers = logs - np.log10(rate.to_numpy())[:, None]  # whole, if only the scale differs
            is_near = (abs(powers - powers.round()) < 0.05).sum(0) > np.isfinite(powers).sum(0) / 2
            for name in (n for n in table.columns[is_near] if n in {*self.varied} - {events, size}):
                scale, share = crude_fit(table[name], rate)
                role = "expected" if scale <= 100 and self._expects(events, size) else "exposure"
                if is_part or (scale <= 100 and size in self.counts and self.below[events][size]):
                    role = "trials"
                # A count over its rate gives its denominator, too.
                is_size = name not in self.counts and (scale > 1 or role == "expected")
                if (is_size or size in self.counts) and share > found.get(name, (0.85,))[0]:
                    roles = {"events": events, role: f"{events},{size}" if is_part else size}
                    found[name] = share, roles | ({"per": str(scale)} if scale > 100 else {})
        return found

    def other_rates(self, measure: Values) -> list[str]:
        """Return the unexplained columns that imply about as many events as there were."""
        x = [self.table[n] for role in _COUNTED if (n := measure.get(role)) in self.names]
        rates = [n for n in self.varied if x[1:] and n not in (*self.explained, *self.counts)]
        scales = (1, 100, int(measure.get("per", 1)))
        return [name for name in rates if scale_against_counts(self.table[name], *x) in scales]

    def _adjustments(self, measure: Values) -> Iterator[tuple[str, str]]:
        """Expected and adjusted rates: their product is the crude rate times a slice's constant."""
        table, text = self.table, {n: self.sheet.text(self.sheet.find(n)) for n in self.kinds}
        times = [text[name] for name in text if self.kinds[name] == "periods"]
        slices = [[], *([text[name]] for name in text if self.kinds[name] in LABELS)]
        rates = self.other_rates(measure) if "trials" in measure else []
        for expected, adjusted, by in product(rates, self.varied, slices):
            crude = table[measure["events"]] / table[measure["trials"]]
            constant = (table[expected] * table[adjusted] / crude)[crude > 0]
            ratios = (constant / constant.groupby([crude > 0, *times, *by]).shift()).dropna()
            # Of the two, only the adjusted rate has limits, or is 0 where there are no events.
            is_told = adjusted in self.explained or table[adjusted].min() == 0
            is_other = adjusted != expected and table[adjusted].corr(crude, min_periods=3) < 0.999
            if is_told and is_other and len(ratios) > 4 and ratios.between(0.97, 1.03).mean() > 0.8:
                yield expected, adjusted

    def _rates_of_sums(self) -> Iterator[Values]:
        """Rates of neighbouring counts, added up, over another count or sum."""
        sizes = self.sums | {name: self.table[name] for name in self.counts}
        rates = [name for name in self.varied if name not in (*self.explained, *self.counts)]
        for name, events, size in product(rates[:_MOST_PARTS], self.sums, sizes):
            scale, fit = crude_fit(self.table[name], self.sums[events] / sizes[size])
            if fit > 0.95 and name not in self.explained:
                self.explained |= {name, *f"{events},{size}".split(",")}
                per = {"exposure": size, "per": str(scale)} if scale > 100 else {"trials": size}
                yield {"events": events} | per

    def _rates_of_whole_counts(self) -> Iterator[Values]:
        rates = [name for name in self.varied if name not in self.counts]
        for rate, size, scale in product(rates, self.counts, SCALES[::-1]):
            if rate not in self.explained and self.table[rate].max() <= scale:
                rows = self.table[(self.table[rate] > 0) & (self.table[size] > 0)]
                if size in self.varied and gives_whole_counts(rows[rate], rows[size], scale, 1e6):
                    self.explained |= {rate, size}
                    role = "trials" if scale <= 100 else "exposure"
                    yield {"estimate": rate, role: size, "per": str(scale)}
        for rate, events, scale in product(rates, self.counts, SCALES):  # or whole denominators
            if rate not in self.explained and self.table[rate].max() <= scale:
                x, count = self.table[[rate, events]].where(self.table > 0).dropna().T.to_numpy()
                sizes, step = pd.Series(count * scale / x), rounding_step(self.table[rate])
                if are_whole(sizes, sizes * step / 2 / x + 1e-6, 1e6):
                    self.explained |= {rate, events}
                    yield {"events": events, "estimate": rate, "per": str(scale)}

    def allowed(self) -> list[tuple[float, Values]]:
        """Return each with a score from 0 to 1, which only orders them: events rise with size."""
        names = [name for name in self.names if self.kinds[name] != "evenly spaced"]
        by_age = 1.1 if "age groups" in self.kinds.values() else 0.9  # only rates are standardised
        top, middle, least = self.table.max(), self.table.median(), self.table.min()
        found = [(0.7, {"estimate": x, "ci_low": a, "ci_high": b}) for x, a, b in self._brackets()]
        for a, b in permutations(names if len(names) > 1 else self.names, 2):
            is_count, is_size, like = a in self.counts, b in self.counts, max(self.alike[a][b], 0.4)
            is_rate = not is_count or top[a] <= 100
            is_error = least[b] >= 0 and (middle[b] < top[a] or least[a] < 0)
            fits = {
                ("events", "trials", b): is_count and is_size and self.below[a][b] and like,
                ("events", "expected", b): is_count and 0.95 * self._expects(a, b),
                ("events", "exposure", b): is_count and self.below[a][b] and by_age * like,
                ("events", "trials", ",".join(sorted([a, b]))): is_count and is_size and 0.05,
                ("estimate", "trials", b): is_size and top[a] <= 100 and 0.3,
                ("events", "estimate", b): is_count and not is_size and least[b] >= 0 and 0.25,
                ("estimate", "exposure", b): is_size and (0.2 if is_rate else 0.04),
                ("estimate", "se", b): is_error and (0.4 if is_rate and not is_size else 0.08),
                ("estimate", "margin", b): is_error and 0.07,
            }
            found += [(s, {subject: a, role: c}) for (subject, role, c), s in fits.items() if s]
        rates = sorted((p for p in found if {*p[1]} == {"events", "exposure"}), key=lambda p: -p[0])
        for (score, measure), name in product(rates[:5], names):  # which may be standardised
            scale = scale_against_counts(*(self.table[n] for n in (name, *measure.values()))) or 0
            if scale > 100 and name not in (*measure.values(), *self.explained):
                found.append((0.9 * score, measure | {"estimate": name, "per": str(scale)}))
        for events, trials in permutations(self.sums, 2):  # each part within its own denominator
            parts, wholes = events.split(","), trials.split(",")
            is_paired = len(parts) == len(wholes) and {*parts}.isdisjoint(wholes)
            if is_paired and all(self.below[a][b] for a, b in zip(parts, wholes, strict=True)):
                found.append((0.35, {"events": events, "trials": trials}))
        return found


def _is_centred(x: pd.Series, low: pd.Series, high: pd.Series) -> bool:
    """Unrelated figures may lie either side by chance, but their middle does not track it."""
    middles = pd.DataFrame({"x": x, "plain": low + high, "log": (low * high).abs() ** 0.5})
    return is_interval(x, low, high) and middles.corr()["x"].iloc[1:].max() > 0.98
