"""From a table to its likelihoods: withhold small counts, then choose the kind of evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.table import MeasureTable, UnitTable
from reportkit.errors import Unrankable
from reportkit.likelihoods import counts, estimates, standardised, survey
from reportkit.likelihoods.benchmark import public_benchmark
from reportkit.likelihoods.case_mix import adjust, design_effect_of
from reportkit.likelihoods.likelihood import Likelihood, Rows
from reportkit.likelihoods.scale import Scale
from reportkit.likelihoods.scores import weigh_scores
from reportkit.likelihoods.withheld import (
    withhold_exclusions,
    withhold_small_counts,
    without_telling_notes,
)
from reportkit.parameters import Parameters
from reportkit.stats.clusters import deflated
from reportkit.stats.families import Observations
from reportkit.stats.funnel import pooled_level
from reportkit.stats.threads import one_thread

Kind = Callable[[MeasureTable, Parameters], tuple[Observations, Scale]]


def kind_of(measure: MeasureTable, table: UnitTable) -> Kind:
    """A new kind of evidence is a file with an `observe`, and a line here."""
    if measure.standard:
        return standardised.observe
    if measure.shape != "estimate":
        return counts.observe
    if table.is_index or measure.rows["withheld"].any():
        return survey.observe
    return estimates.observe


@one_thread()
def weigh_evidence(table: UnitTable, measure: MeasureTable | None = None) -> Likelihood:
    """What each unit's own data say of one measure: by default, the table's first."""
    settings, given = table.settings, measure or table.measures[0]
    public = withhold_small_counts(given, settings)
    if not table.is_index and (problem := why_unrankable(public.rows, table)):
        raise Unrankable(f"Nothing in {table.file_name} can be ranked: {problem}.", problem)
    data = withhold_exclusions(without_telling_notes(table, public))
    if settings.score:
        return weigh_scores(data, public)
    if public.standard:
        public = standardised.with_rates(public)
    observations, scale = kind_of(public, table)(public, settings)
    design_effect, correlation = np.full(len(observations), settings.design_effect or 1.0), None
    if public.people and settings.cluster:
        design_effect, correlation = design_effect_of(public.people, observations)
    rows, adjustment = Rows(deflated(observations, design_effect)), None
    if public.people and public.people.terms:
        average = pooled_level(observations)
        adjustment = adjust(public.people, observations, design_effect, average, settings)
        rows = Rows(adjustment.observations, adjustment.unit, adjustment.design)
        scale = adjustment.scale
    return (standardised.StandardisedRates if public.standard else Likelihood)(
        replace(data, measures=(public,), benchmark=public_benchmark(table, public)),
        rows,
        scale,
        adjustment,
        design_effect,
        correlation,
        private=table if public.rows["withheld"].any() else None,
    )


def why_unrankable(rows: pd.DataFrame, table: UnitTable) -> str | None:
    if len(rows) < 2:
        name = table.units["name"].iloc[rows.index[0]]
        return f"it has only one unit, {name}, and a rank needs two"
    if "events" not in rows:
        return None
    if not rows.get("events_max", rows["events"]).any():
        return "no unit has any events, so nothing tells them apart"
    if "trials" in rows and (rows["events"] >= rows["trials"]).all():
        return "every case in every unit is an event, so nothing tells them apart"
    if rows["size_withheld"].all():
        return f"every unit has under {table.settings.small_count_rule} cases, so all are withheld"
    return None
