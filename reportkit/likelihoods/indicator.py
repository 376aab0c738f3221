"""A measure of an index: its likelihood and its weight, and its figures as a reader sees them."""

from dataclasses import dataclass, replace

import numpy as np

from reportkit.data.table import MeasureTable, UnitTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.stats.composite.measures import IndexMeasure

YEARS_LOST_PER = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Indicator:
    evidence: Likelihood
    share: float  # of the index's weight
    family: str  # the evidence's, or `lognormal`
    measure: IndexMeasure
    multiplier: float  # from the model's values to those shown
    suffix: str  # "%", " per 100,000" or nothing
    observed: np.ndarray  # (units,), as shown; NaN where a unit has no figure or a hidden one
    naive: np.ndarray  # the same, with a count that the model takes as a range at its middle
    hidden: np.ndarray  # (units,): some count of its is known only to lie in a range

    @property
    def table(self) -> MeasureTable:
        return self.evidence.measure

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def label(self) -> str:
        return self.table.spec.label or self.name.replace("_", " ")


def prepare_indicators(table: UnitTable) -> tuple[Indicator, ...]:
    """Return each of the table's measures as a likelihood, with its share of the index."""
    total = sum(measure.spec.weight for measure in table.measures)
    weighed = (weigh_evidence(table, measure) for measure in table.measures)
    return tuple(_indicator(each, each.measure.spec.weight / total) for each in weighed)


def earlier_indicators(table: UnitTable, latest: Indicator) -> dict[str, Indicator]:
    """The same measure in each earlier period, with the same kind of likelihood."""
    measure = next(m for m in table.measures if m.name == latest.name)
    found: dict[str, Indicator] = {}
    for period, past in measure.past.items():
        if past.shape == "estimate":
            usable = (past.rows["estimate"] > 0) | (latest.family != "lognormal")
            spec = past.spec.model_copy(update={"family": latest.family})
            past = replace(past, spec=spec, rows=past.rows[usable].reset_index(drop=True))
        # Under one seed, every period would be thinned alike.
        settings = table.settings.model_copy(update={"seed": table.settings.seed + len(found) + 1})
        found[period] = _indicator(weigh_evidence(replace(table, settings=settings), past), 0)
    return {period: each for period, each in found.items() if each.family == latest.family}


def _indicator(evidence: Likelihood, share: float) -> Indicator:
    table, observations, units = evidence.measure, evidence.rows.observations, len(evidence.data)
    spec, rows, calibrated = table.spec, table.rows, evidence.settings.method == "calibrated"
    logged = not evidence.family.is_count and evidence.scale.name == "log"
    family = "lognormal" if logged else evidence.family
    figures, whole = observations.midpoints / observations.size, 1.0
    if table.shape == "estimate" and family == "binomial":
        whole = float(evidence.scale.back(np.array(np.inf)))
    elif table.shape == "estimate":
        figures = rows["estimate"].to_numpy()
    ages = np.array([age.years_lost * age.standard_share for age in table.ages])
    measure = IndexMeasure(
        observations,
        rows["unit"].to_numpy(),
        higher_is_better=evidence.higher_is_better,
        weight=spec.weight,
        domain=spec.domain,
        logged=logged,
        stratum=rows["age"].to_numpy() if table.ages else None,
        stratum_weights=ages if table.ages else None,
        smoothed=bool(spec.smoothed),
        withheld=bool(rows["withheld"].any()),
        exempt=np.flatnonzero(table.exempt) if calibrated else None,
    )
    multiplier, words = _display(table, family, whole, figures)
    cells = np.bincount(measure.unit, minlength=units)
    ranges = np.bincount(measure.unit, observations.censored, units)
    weighted = figures * ages[rows["age"]] if table.ages else figures
    naive = multiplier * np.bincount(measure.unit, weighted, units)
    naive = np.where(cells == max(len(ages), 1), naive, np.nan)
    # Among age groups a hidden count stands at the middle of its range. Alone it has no figure.
    observed = np.where(ranges < cells, naive, np.nan)
    naive = naive if calibrated or measure.withheld else observed
    hidden = (ranges > 0) | table.blanked
    return Indicator(evidence, share, family, measure, multiplier, words, observed, naive, hidden)


def _display(
    table: MeasureTable, family: str, whole: float, figures: np.ndarray
) -> tuple[float, str]:
    if table.ages:
        per = table.spec.per or YEARS_LOST_PER
    elif table.shape == "estimate" and family != "binomial":
        return 1, f" per {table.spec.per:,.12g}" if table.spec.per else ""
    elif table.shape == "ratio":
        return 1, " times expected"
    elif table.shape == "estimate" or table.file_scale:
        per = max(table.file_scale or whole, 100)
    elif table.shape == "proportion":
        per = table.spec.per or 100
    else:
        per = table.spec.per or (1_000 if np.median(figures) > 0.005 else 100_000)
    return per, "%" if per == 100 and family == "binomial" else f" per {per:,.12g}"
