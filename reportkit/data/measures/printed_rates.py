"""A count beside its printed rate, where the rate is all that shows what it is out of.

The count over the rate is the denominator or, for a standardised rate, the `effective` population:
the one in which that count would give that rate. Its variance is then rate² / count (Keyfitz 1966).
"""

import numpy as np
import pandas as pd

from reportkit.data.measures.column_evidence import disagrees
from reportkit.data.measures.counts import CountReader
from reportkit.data.measures.estimates import is_named_a_share
from reportkit.data.small_counts import is_small
from reportkit.data.values.rate_scale import rounding_step, scale_against_counts, stated_scale
from reportkit.text import say

MOST_MISPRINTS = 0.3  # where more rows than this disagree with the counts, a rate is not crude
_FURTHEST = 5  # times by which standardising is believed to change the overall rate


class PrintedRateReader(CountReader):
    def without_denominator(self) -> dict[str, pd.Series]:
        """Return the events, with `trials` for a share or else `exposure`, and their `blur`."""
        events, most = self.events(pd.Series(np.nan, self.reason.index), bounded=False)
        self.leave_out(most > events, f"{self.whole_name('events')} is suppressed")
        self.leave_out(events == 0, say("read.no_denominator"))
        size, blur = self.worked_back(events)
        size = size.mask((size - size.round()).abs() <= blur / 2, size.round())
        self.lacks_count = self.reason != ""  # a sum would lack this row's denominator
        self.cautions.append(say("caution.worked_back"))
        words = self.sheet.words(self.columns["estimate"])
        is_share = self.file_scale in (1, 100) and not (events > size).any()
        is_share &= is_named_a_share(words) or not stated_scale(words)  # unlike `per 100 beds`
        return {"events": events, "trials" if is_share else "exposure": size, "blur": blur}

    def with_population(self) -> dict[str, pd.Series]:
        """Return the counts and, unless the rate is their crude one, `effective` and its `blur`."""
        figures, rates = self.read("exposure"), self.numbers("estimate").value
        events, people = figures["events"], figures["exposure"]
        events = events.where((self.reason == "") & (figures.get("events_max", events) == events))
        shown = rates.where((events > 0) & ~is_small(events, np.inf, self.below))
        crude = events / people * (scale_against_counts(shown, events, people) or np.inf)
        agree = np.isfinite(crude) & ~disagrees(shown, crude)
        if not (~agree[shown.notna()]).mean() >= MOST_MISPRINTS:
            return figures
        effective, blur = self.worked_back(events)
        is_far = not 1 / _FURTHEST < (effective / people).median() < _FURTHEST
        problem = "is too far from the events over their population to be their standardised rate."
        self.require(shown.notna() & is_far, "estimate", f"{problem} Check per, and the columns.")
        self.cautions.append(say("caution.precision_from_count"))
        return figures | {"effective": effective, "blur": blur}

    def worked_back(self, events: pd.Series) -> tuple[pd.Series, pd.Series]:
        numbers = self.numbers("estimate")
        rates = self.needed("estimate", numbers, numbers.value.isna() & (events > 0))
        self.require(rates < 0, "estimate", "is negative, and a rate cannot be.")
        self.require((rates > 0) & (events == 0), "estimate", "is not 0, but there were no events.")
        # Taken as vast, the unknown denominators give no hint of the scale.
        scale = self.scale_of(numbers, pd.Series(1e15, rates.index), bounded=False)
        return size_from_rate(events, rates, scale, self.below)


def size_from_rate(
    events: pd.Series, rates: pd.Series, scale: float, below: int
) -> tuple[pd.Series, pd.Series]:
    """Return count over rate, and the width of the range that the rate's rounding leaves for it."""
    step = rounding_step(rates[events >= below], 0.8)
    rates = rates.mask(rates == 0, step / 4)  # the middle of what is printed as zero
    size = events.where(events > 0) * scale / rates
    return size, size * step / rates
