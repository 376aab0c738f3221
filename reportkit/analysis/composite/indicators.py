"""Each measure as the model sees it, with the way back to the units that a reader knows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.analysis.scale import errors_from_intervals, symmetric_scale
from reportkit.analysis.withhold import withhold_small_counts
from reportkit.data.composite.small_counts import is_named_a_share
from reportkit.data.composite.table import CompositeTable, MeasureTable
from reportkit.data.table import Shape, UnitTable
from reportkit.parameters import Parameters
from reportkit.stats.composite import Measure
from reportkit.stats.families import Observations

Family = Literal["binomial", "poisson", "lognormal", "normal"]

YEARS_LOST_PER = 100_000
SHARE_SCALES = ("log-odds", "arcsine-root")


@dataclass(frozen=True, eq=False, repr=False)
class Indicator:
    table: MeasureTable  # as it may be published
    share: float  # of the index's weight
    family: Family
    measure: Measure
    multiplier: float  # from the model's values to those shown
    suffix: str  # "%", " per 100,000" or nothing
    observed: np.ndarray  # (units,), as shown; NaN where a unit has no figure or a hidden one
    naive: np.ndarray  # the same, with a count that the model takes as a range at its middle
    hidden: np.ndarray  # (units,): some count of its is known only to lie in a range

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def label(self) -> str:
        return self.table.spec.label or self.name.replace("_", " ")


def prepare_indicators(table: CompositeTable) -> tuple[Indicator, ...]:
    total = sum(measure.spec.weight for measure in table.measures)
    return tuple(
        _prepare(measure, measure.spec.weight / total, len(table.units), table.settings)
        for measure in table.measures
    )


def _prepare(table: MeasureTable, share: float, units: int, settings: Parameters) -> Indicator:
    table = _withhold(table, settings)
    spec, rows = table.spec, table.rows
    if table.shape == "estimate":
        family, whole = _choose_family(table)
        observations = _from_estimates(table, family, whole)
        figures = (rows["estimate"] / whole).to_numpy()
        figures = np.where(rows["withheld"], observations.midpoints / observations.size, figures)
    else:
        family, whole = (
            "binomial" if table.shape == "proportion" and not table.ages else "poisson",
            1,
        )
        observations = _from_counts(table, family, settings)
        figures = observations.midpoints / observations.size
    ages = np.array([age.years_lost * age.standard_share for age in table.ages])
    measure = Measure(
        observations,
        rows["unit"].to_numpy(),
        higher_is_better=spec.better == "higher",
        weight=spec.weight,
        domain=spec.domain,
        logged=family == "lognormal",
        stratum=rows["age"].to_numpy() if table.ages else None,
        stratum_weights=ages if table.ages else None,
        smoothed=bool(spec.smoothed),
        withheld=bool(rows["withheld"].any()),
        exempt=np.flatnonzero(table.exempt) if settings.method == "calibrated" else None,
    )
    multiplier, words = _display(table, family, whole, figures)
    cells = np.bincount(measure.unit, minlength=units)
    hidden = np.bincount(measure.unit, observations.censored, units)
    weighted = figures * ages[rows["age"]] if table.ages else figures
    naive = multiplier * np.bincount(measure.unit, weighted, units)
    naive = np.where(cells == max(len(ages), 1), naive, np.nan)
    # Among age groups a hidden count stands at the middle of its range. Alone it has no figure.
    observed = np.where(hidden < cells, naive, np.nan)
    if settings.method == "published" and not measure.withheld:
        naive = observed
    return Indicator(
        table,
        share,
        family,
        measure,
        multiplier,
        words,
        observed,
        naive,
        (hidden > 0) | table.blanked,
    )


def _withhold(table: MeasureTable, settings: Parameters) -> MeasureTable:
    """Small counts become ranges, and so does an estimate that its trials would turn into one."""

    def public(shape: Shape, rows: pd.DataFrame) -> pd.DataFrame:
        whole = UnitTable(shape, rows, pd.DataFrame(), table.columns, table.file_name)
        return withhold_small_counts(whole, settings).units

    rows = table.rows
    if table.shape != "estimate":
        return replace(table, rows=public(table.shape, rows))
    if table.whole is None or settings.small_count_rule <= 1:
        return replace(table, rows=rows.assign(withheld=False))
    events = rows["estimate"] / table.whole * rows["trials"]
    counts = public("proportion", rows[["trials"]].assign(events=events, events_max=events))
    figures = rows.filter(["estimate", "se", "ci_low", "ci_high"]).mask(counts["withheld"], axis=0)
    return replace(
        table, rows=rows.assign(**figures, **counts[["events", "events_max", "withheld"]])
    )


def _from_counts(table: MeasureTable, family: Family, settings: Parameters) -> Observations:
    rows = table.rows
    least, most = rows["events"].to_numpy(), rows["events_max"].to_numpy()
    size = rows.filter(["trials", "exposure", "expected"]).iloc[:, 0].to_numpy()
    if share := table.spec.thin:
        # A range is kept whole: its thinned likelihood has no simple form.
        exact = least == most
        kept = np.random.default_rng(settings.seed).binomial(least.astype(int), share)
        least, most = np.where(exact, kept, least), np.where(exact, kept, most)
        size = np.where(exact, share * size, size)
        size = np.maximum(size, most) if family == "binomial" else size
    return Observations("binomial" if family == "binomial" else "poisson", least, size, None, most)


def _choose_family(table: MeasureTable) -> tuple[Family, float]:
    """The family, and the value that stands for all of a proportion (1 for any other)."""
    rows, family = table.rows, table.spec.family
    if table.whole and rows["withheld"].any():
        return "binomial", table.whole  # only a count can be a range
    estimate = rows["estimate"].to_numpy()
    if family is None and "ci_low" in rows:
        figures = rows[["estimate", "ci_low", "ci_high"]].to_numpy().T
        scale = symmetric_scale(*figures)
        if scale.name in SHARE_SCALES and not _is_named_a_share(table):
            # A rate's exact intervals can mimic a percentage's, if its units put it under 100.
            scale = symmetric_scale(*(1000 * figures / figures.max()))
        if scale.name in SHARE_SCALES:
            family = "binomial"
        elif scale.name != "natural" and estimate.min() > 0:
            family = "lognormal"
    if family == "binomial":
        return family, table.spec.per or (1 if estimate.max() <= 1 else 100)
    return family or "normal", 1


def _is_named_a_share(table: MeasureTable) -> bool:
    if table.spec.per:
        return table.spec.per in (1, 100)
    return is_named_a_share(table.columns["estimate"])


def _from_estimates(table: MeasureTable, family: Family, whole: float) -> Observations:
    rows = table.rows
    estimate, level = rows["estimate"].to_numpy(), table.spec.ci_level
    if "se" in rows:
        errors = rows["se"].to_numpy()
    else:
        low, high = rows["ci_low"].to_numpy(), rows["ci_high"].to_numpy()
        errors = errors_from_intervals(estimate, low, high, level)
    if family == "lognormal":
        return Observations("normal", np.log(estimate), (errors / estimate) ** 2)
    if family == "normal":
        return Observations("normal", estimate, errors**2)
    share, errors = estimate / whole, errors / whole
    # At 0 or 1 the formula gives no sample at all, so the middle of the interval stands in.
    inward = np.minimum(ndtri((1 + level) / 2) * errors / 2, 0.5)
    inner = np.where(share * (1 - share) > 0, share, inward)
    effective = inner * (1 - inner) / errors**2
    if not (withheld := rows["withheld"].to_numpy()).any():
        return Observations("binomial", share * effective, effective)
    least, most = (
        np.where(withheld, rows[end], share * effective) for end in ("events", "events_max")
    )
    return Observations(
        "binomial", least, np.where(withheld, rows["trials"], effective), None, most
    )


def _display(
    table: MeasureTable, family: Family, whole: float, figures: np.ndarray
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
