"""From a table to its likelihoods: withhold small counts, then choose the kind of evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.table import MeasureTable, UnitTable
from reportkit.errors import Unrankable
from reportkit.likelihoods import counts, estimates, standardised
from reportkit.likelihoods.case_mix import adjust, design_effect_of
from reportkit.likelihoods.likelihood import CaseMix, Likelihood, Rows
from reportkit.likelihoods.scale import Scale
from reportkit.likelihoods.scores import weigh_scores
from reportkit.likelihoods.withheld import (
    protect,
)
from reportkit.parameters import Parameters
from reportkit.stats.case_mix import deflated
from reportkit.stats.families import Observations
from reportkit.stats.threads import one_thread
from reportkit.text.language import N_

Kind = Callable[[MeasureTable, Parameters], tuple[Observations, Scale]]


def kind_of(measure: MeasureTable, table: UnitTable) -> Kind:
    """A new kind of evidence is a file with an `observe`, and a line here."""
    if measure.standard:
        return standardised.observe
    if measure.shape != "estimate":
        return counts.observe
    if table.is_index or measure.is_coarse:
        return estimates.observe_survey
    return estimates.observe


@one_thread()
def weigh_evidence(
    table: UnitTable, measure: MeasureTable | None = None, *, near: CaseMix | None = None
) -> Likelihood:
    """Return each unit's likelihood for `measure`, or the table's first, with small counts
    withheld. `near`, an adjustment of much the same people, only speeds the fit of case mix.
    """
    public = protect(table, measure or table.measures[0])
    rows = public.measures[0].rows
    if not table.is_index and (problem := why_unrankable(rows, table)):
        raise Unrankable(f"Nothing in {table.file_name} can be ranked: {problem}.", problem)
    return replace(weigh(public, near), private=table if public.measures[0].is_coarse else None)


@one_thread()
def weigh(table: UnitTable, near: CaseMix | None = None) -> Likelihood:
    """Return the likelihoods of a table of one measure, whose small counts are protected."""
    settings, measure, benchmark = table.settings, table.measures[0], table.benchmark
    if settings.score:
        return weigh_scores(table)
    if measure.standard:
        measure = standardised.with_rates(measure, settings)
        benchmark = benchmark and standardised.with_values(benchmark, measure, settings)
    elif measure.shape == "proportion" and "expected" in measure.rows:
        measure = counts.with_base_rates(table)
    observations, scale = kind_of(measure, table)(measure, settings)
    effect, correlation = np.full(len(observations), settings.design_effect or 1.0), None
    if measure.people and settings.cluster:
        effect, correlation = design_effect_of(measure.people, observations)
    effect = effect * np.asarray(measure.rows.get("rounding_effect", 1))
    rows, adjustment = Rows(deflated(observations, effect)), None
    if (people := measure.people) and people.terms:
        rounded = measure.rows["rounded"].to_numpy()
        adjustment, rows, scale = adjust(people, observations, rounded, effect, settings, near)
    kind = standardised.StandardisedRates if measure.standard else Likelihood
    data = replace(table, measures=(measure,), benchmark=benchmark)
    return kind(data, rows, scale, adjustment, effect, correlation, table)


def why_unrankable(rows: pd.DataFrame, table: UnitTable) -> str | None:
    if len(rows) < 2:
        return N_("it has only one unit, and a rank needs two")
    if "events" not in rows:
        return None
    if not rows.get("events_max", rows["events"]).any():
        return N_("no unit has any events, so nothing tells them apart")
    if "trials" in rows and (rows["events"] >= rows["trials"]).all():
        return N_("every case in every unit is an event, so nothing tells them apart")
    if rows["size_withheld"].all():
        return f"every unit has under {table.settings.small_count_rule} cases, so all are withheld"
    return None
