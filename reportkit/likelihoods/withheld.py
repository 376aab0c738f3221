"""The small-count rule, applied before any analysis.

Blanking a count is not enough: a shrunken estimate, an expected rank or a point on a funnel plot
can each be solved for it. So a small count is replaced by the range that a reader knows it to lie
in, and everything is computed from that range. Where other figures might add up to it, in whatever
way, those are rounded.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.analyst import note_withholding
from reportkit.data.measures.estimates import standard_errors
from reportkit.data.roster.notes import withhold_notes
from reportkit.data.roster.unranked import withheld_whole
from reportkit.data.small_counts import Rounding
from reportkit.data.table import Benchmark, MeasureTable, People, UnitTable
from reportkit.errors import InputError
from reportkit.text.words import quoted

_CLOSE = 0.01  # a total may differ so much from its parts, by rounding or a stray record
_MOST_ABOVE = 1.25  # or be so much larger, if what it adds has hardly any events
_EXACT = {"reach": 0, "rounding_effect": 1}
_ESTIMATES = ["estimate", "se", "ci_low", "ci_high"]


def protect(table: UnitTable, measure: MeasureTable) -> UnitTable:
    """Return the table with this measure alone, as it may be published.

    Its rows gain `withheld`, `size_withheld` and `rounded`.
    """
    settings, below = table.settings, table.settings.small_count_rule
    if below == 2:
        raise InputError("suppress_below 2 would hide nothing: a withheld count could only be 1.")
    public = _coarsened(measure, Rounding(below, 1))
    if settings.round_counts > 1 and (exposed := _exposed(table, public)).any():
        rounded = _coarsened(measure, Rounding(below, settings.round_counts))
        rows = pd.concat([public.rows[~exposed], rounded.rows[exposed]]).sort_index()
        public = replace(public, rows=rounded.rows if exposed.all() else rows.fillna(_EXACT))
    rows = public.rows.drop(columns="revised", errors="ignore")
    if below > 1 or rows["rounded"].any():
        note_withholding()
    hidden = rows["withheld"] | rows["size_withheld"]
    if "events_max" in rows:
        hidden |= rows["events_max"] > rows["events"]
    if "adjusted_rate" in measure.columns:  # a case mix that was worked back from a count
        cases = rows["expected"].map("{:.10g}".format).astype(float)
        rows = rows.assign(expected=cases.mask(rows["withheld"], rows["trials"]))
    if "effective" in rows:  # with no count to work it back from, ages are taken to be typical
        usual = (rows["effective"] / rows["exposure"]).groupby(_periods(table, rows))
        typical = rows["exposure"] * usual.transform("median").fillna(1)
        rows = rows.assign(effective=rows["effective"].fillna(typical))
    people = measure.people and _without_outcomes(measure.people, rows)
    ids = {*table.units["unit"].iloc[rows["unit"][hidden]], *withheld_whole(table)}
    table = withhold_notes(table, ids)
    if "people" in (excluded := table.excluded):  # the number left out is a count too
        excluded = excluded.assign(people=excluded["people"].mask(excluded["people"] < below))
    return replace(
        table,
        measures=(replace(public, rows=rows, people=people, members=None),),
        excluded=excluded,
        benchmark=table.benchmark and _public_benchmark(table, table.benchmark, measure),
    )


def _exposed(table: UnitTable, public: MeasureTable) -> np.ndarray:
    """Return which rows might be in one sum with a small count, by the table's shape alone."""
    rows, has_rule = public.rows, table.settings.small_count_rule > 1
    if table.overlapping or (has_rule and table.periods_overlap and not table.is_index):
        return np.ones(len(rows), bool)
    # Expected counts are often fitted to add up to the observed ones, and so give their total.
    is_fitted = "expected" in rows and "adjusted_rate" not in public.columns
    totalled = rows["withheld"] & bool(table.benchmark or is_fitted)
    revised = rows.get("revised", totalled & False)
    if public.shape == "estimate":  # its periods must have one form of error
        return np.full(len(rows), (totalled | revised).any())
    return (totalled.groupby(_periods(table, rows)).transform("any") | revised).to_numpy()


def _periods(table: UnitTable, rows: pd.DataFrame) -> np.ndarray:
    return table.units.get("period", pd.Series("", table.units.index)).to_numpy()[rows["unit"]]


def _coarsened(measure: MeasureTable, rule: Rounding) -> MeasureTable:
    rows = measure.rows.assign(withheld=False, size_withheld=False, rounded=False)
    if "blur" in rows:
        return replace(measure, rows=_worked_back(rows, rule))
    if not rule.applies or (measure.people and measure.people.score is not None):
        return replace(measure, rows=rows)  # a mean has no range, so its reader leaves units out
    if standard := measure.standard:  # a rate's digits could be solved for every age's count
        roles = ("events", "events_max", "exposure")
        cells = _counts(pd.DataFrame({r: standard.by_age(rows, r).ravel() for r in roles}), rule)
        by_age = {name: cells[name].to_numpy().reshape(len(rows), -1) for name in cells}
        rows = standard.with_cells(rows, **{role: by_age[role] for role in roles})
        rows = rows.assign(withheld=by_age["withheld"].sum(axis=1) > 0, rounded=rule.multiple > 1)
    elif "events" in rows:
        rows = _counts(rows, rule)
    elif measure.whole:
        rows = _shares(rows, measure, rule)
    else:
        _refuse_telling_errors(rows, measure, rule.below)
        for role in rows.columns.intersection(["trials", "exposure"]):
            rows["size_withheld"] = rows[role] <= rule.largest
            rows[role] = rule.nearest(rows[role]).mask(rows["size_withheld"])
    return replace(measure, rows=rows)


def _counts(rows: pd.DataFrame, rule: Rounding) -> pd.DataFrame:
    """Widen each count that is small, or whose complement is, to a range, and round the rest."""
    least, most = rows["events"].to_numpy(), rows.get("events_max", rows["events"]).to_numpy()
    true = rows["trials"].to_numpy() if "trials" in rows else np.full(len(rows), np.inf)
    largest, tiny = rule.largest, true < rule.largest + 0.5
    trials = np.where(tiny, largest, np.maximum(rule.nearest(true), rule.multiple))
    # A count worked back from a rounded rate is not whole, hence the halves.
    few = (most >= 0.5) & (least < largest + 0.5)
    nearly_all = (true - least >= 0.5) & (true - most < largest + 0.5)
    # Where the two ranges touch, naming one of them would narrow the count.
    touching = (few | nearly_all) & (trials <= 2 * largest + 1)
    shown = np.where(true - least < 0.5, trials, np.minimum(rule.nearest(least), trials))
    low = np.select([few | touching, nearly_all], [1, trials - largest], shown)
    high = np.select([nearly_all | touching, few], [trials - 1, largest], shown)
    hidden_by_file = most > least
    low = np.where(hidden_by_file, np.minimum(low, least), low)
    high = np.where(hidden_by_file, np.maximum(high, np.minimum(most, trials)), high)
    # Of a unit whose size is withheld nothing is left: any count out of the largest such size.
    public = rows.assign(
        events=np.where(tiny, 0.0, low),
        events_max=np.where(tiny, largest, high),
        withheld=few | nearly_all | tiny,
        size_withheld=tiny,
        rounded=rule.multiple > 1,
    )
    if "exposure" in rows and (rows["exposure"] % 1 == 0).all():  # it may count people too
        public["exposure"] = np.maximum(rule.nearest(rows["exposure"]), rule.multiple)
    if "trials" in rows:
        public["trials"] = trials
        if "expected" in rows:
            each = rows["expected"] / true
            if rule.multiple > 1:  # all its digits would give back the number that it was out of
                each = each.map("{:.3g}".format).astype(float)
            usual = each[~(tiny | few | nearly_all)].median()
            public["expected"] = each.mask(tiny, usual if usual > 0 else each.median()) * trials
    return _with_rounding_errors(public, rule) if rule.multiple > 1 else public


def _worked_back(rows: pd.DataFrame, rule: Rounding) -> pd.DataFrame:
    """As `_counts`, for denominators that are a count over its rate, with the error of that."""
    role = next(role for role in ("effective", "trials", "exposure") if role in rows)
    if rule.multiple > 1:  # digits finer than the blur would fit only the true count
        grid = 2 ** np.ceil(np.log2(rows["blur"]))
        fewest = np.ceil(rows["events"] / grid) if role == "trials" else 1
        sizes = np.maximum((rows[role] / grid).round(), fewest) * grid
        rows = rows.assign(**{role: sizes}, blur=2 * grid)
    rows = _counts(rows, rule) if rule.applies else rows
    rows.loc[rows["withheld"], rows.columns.intersection(["effective", "blur"])] = np.nan
    share = rows["events"] / rows[role]
    width = (rows["blur"] * share).fillna(0)
    variance = rows["events"] * (1 - share * ("trials" in rows))
    effect = rows.get("rounding_effect", 1) + (width**2 / 12 / variance.clip(1)).fillna(0).round(2)
    reach = {"reach": rows["reach"] + np.rint(width / 2)} if "reach" in rows else {}
    return rows.assign(rounding_effect=effect, **reach)


def _with_rounding_errors(rows: pd.DataFrame, rule: Rounding) -> pd.DataFrame:
    """Return the rows with how far rounding can have moved each count, as `reach`, and the factor
    by which it adds to that count's variance, as `rounding_effect`."""
    events = rows["events"]
    share = events / rows.get("trials", rows.get("exposure", np.inf))  # for the denominator's error
    variance = events * (1 - share) if "trials" in rows else events
    # Under the rule, none and all are shown only where they are true.
    moved = (rows["events_max"] == events) & ((variance > 0) | (rule.largest == 0))
    return rows.assign(
        reach=moved * np.rint(rule.reach * (1 + share)),
        rounding_effect=1 + moved * rule.variance * (1 + share**2) / variance.clip(1),
    )


def _shares(rows: pd.DataFrame, measure: MeasureTable, rule: Rounding) -> pd.DataFrame:
    """Treat as counts the estimates that their denominators would turn into counts."""
    whole, role = measure.whole or 1, "trials" if "trials" in rows else "exposure"
    count = rows["estimate"] / whole * rows[role]
    public = _counts(rows.assign(events=count), rule)
    if rule.multiple > 1:  # an interval pins a count as surely as its estimate does

        def binomial_error(events: pd.Series, size: pd.Series) -> pd.Series:
            events = events.clip(1, size - 1)
            return whole * (events * (1 - events / size)) ** 0.5 / size

        effect = (standard_errors(rows, measure.spec) / binomial_error(count, rows[role])) ** 2
        public = public.drop(columns=_ESTIMATES, errors="ignore").assign(
            estimate=whole * public["events"] / public[role],
            se=effect.round(1).clip(0.1) ** 0.5 * binomial_error(public["events"], public[role]),
        )
    public.loc[public["withheld"], public.columns.intersection(_ESTIMATES)] = np.nan
    return public


def _refuse_telling_errors(rows: pd.DataFrame, measure: MeasureTable, below: int) -> None:
    """A rate's error is its size over the root of its count, so the two give the count away."""
    spec, estimate = measure.spec, rows["estimate"]
    if spec.smoothed or spec.family in ("normal", "lognormal") or (estimate < 0).any():
        return
    # Exact limits are wider than normal ones, which makes a count seem smaller than it is.
    if ((estimate / standard_errors(rows, spec)) ** 2).between(0.1, below - 1).any():
        raise InputError(
            f"suppress_below is {below}, and in {measure.file_name} the errors of "
            f"{quoted(measure.columns['estimate'])} are wide enough to show that a count is "
            "smaller, and what it is. To withhold such figures, give their denominator as trials "
            "or exposure, with per. If they are no rates of counts, set suppress_below to 0, or in "
            "an index set that measure's family to normal."
        )


def _public_benchmark(table: UnitTable, given: Benchmark, measure: MeasureTable) -> Benchmark:
    """Return it with its counts rounded. A total, less the counts shown, is the count withheld."""
    rule = Rounding(table.settings.small_count_rule, table.settings.round_counts)
    parts, given = given.parts, replace(given, parts=None)
    role = next((r for r in ("trials", "exposure", "expected") if r in measure.rows), None)
    has_counts = "events" in measure.rows or measure.whole
    if not (role and has_counts and (rule.below > 1 or table.overlapping)):
        return given
    assert parts is not None
    if standard := measure.standard:
        events = standard.columns("events")
        rows = given.rows.copy()
        rows[events] = _less_withheld(rows[[*events, role]], replace(measure, rows=parts), rule)
        rows[standard.columns("events_max")] = rows[events].to_numpy()
        return replace(given, rows=_coarsened(replace(measure, rows=rows), rule).rows)
    factor, sized = measure.whole or measure.file_scale or 1, given.rows.dropna(subset="size")
    counts = pd.DataFrame({"events": sized["value"] / factor * sized["size"], role: sized["size"]})
    counts[["events"]] = _less_withheld(counts, replace(measure, rows=parts), rule)
    if "blur" in sized:  # a rate that is printed more coarsely than counts are rounded is kept
        counts["blur"] = sized["blur"]
        counts = counts[sized["blur"] * sized["value"] / factor < rule.multiple]
    counts = _coarsened(replace(measure, rows=counts), rule).rows
    if counts["withheld"].any():
        raise InputError(
            f"benchmark: {quoted(given.name)} has a count under {rule.largest + 1}, which the "
            "small-count rule withholds, so nothing can be compared with it."
        )
    value = (factor * counts["events"] / counts[role]).combine_first(given.rows["value"])
    return replace(given, rows=given.rows.assign(value=value, rounded=counts["rounded"]))


def _less_withheld(whole: pd.DataFrame, parts: MeasureTable, rule: Rounding) -> pd.DataFrame:
    """Return a whole's counts by period, with each withheld one in them at the middle of its range.

    That is done only where it is the total of `parts`, so that it says nothing at all of them.
    The last column of `whole` is its denominator.
    """
    *events, role = whole.columns
    true, shown = parts.rows, _coarsened(parts, Rounding(rule.below, 1)).rows
    if parts.whole:
        true = true.assign(events=true["estimate"] / parts.whole * true[role])
    most = shown.reindex(columns=[name.replace("events", "events_max") for name in events])
    middle = (shown[events] + most.set_axis(events, axis=1).fillna(shown[events])) / 2
    periods = true.get("period", pd.Series("", true.index))
    total, blurred = (
        rows.groupby(periods).sum().reindex(whole.index) for rows in (true[[*events, role]], middle)
    )
    unlisted = (whole[events] - total[events]).sum(axis=1).abs()
    is_total = (whole[role] / total[role]).between(1 - _CLOSE, _MOST_ABOVE) | ("blur" in true)
    is_total &= unlisted < np.maximum(rule.below, _CLOSE * whole[events].sum(axis=1))
    return whole[events].mask(is_total, whole[events] - total[events] + blurred, axis=0).round(6)


def _without_outcomes(people: People, units: pd.DataFrame) -> People:
    """A withheld unit keeps only its case mix, unless that would describe a handful of people."""
    people = people.take(~units["size_withheld"].to_numpy()[people.unit])
    return replace(people, events=people.events * ~units["withheld"].to_numpy()[people.unit])
