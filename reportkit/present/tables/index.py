"""The tables of an index: its ranking beside others, and its measures, their gaps and their fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Prose, Table
from reportkit.data.table import UnitTable
from reportkit.likelihoods.indicator import Indicator
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import (
    NOT_AVAILABLE,
    captioned_table,
    number_column,
    row_columns,
    text_column,
)
from reportkit.present.tables.league_table import ordered_table
from reportkit.present.terms import display_of, known, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.release.terms import Display, Terms
from reportkit.stats import HIGH_CERTAINTY
from reportkit.stats.composite.checks import check_spread
from reportkit.stats.ranks import RankSummary, places, quartile_of
from reportkit.text.language import gettext
from reportkit.text.words import (
    as_percent,
    capital,
    chance,
    exact,
    number,
    percent,
    quarter_name,
    significant,
)

MOST_REGIONS = 60
MOST_IN_DETAIL = 300  # units; past it, the table of measures is left to the downloads
MOST_MEASURES_IN_DETAIL = 6


def by_quarter(ranking: IndexRanking) -> Table | None:
    """Return how certain the units in each quarter are of it."""
    terms = terms_of(ranking)
    if not terms.quarters:
        return None
    parts = _precision_by(ranking, ranking.ranks.quartile)
    parts = parts.rename(index=lambda quarter: capital(quarter_name(quarter)))
    return terms.table("table.by-quarter", _precision("Quarter", parts, terms))


def by_region(ranking: IndexRanking) -> Table | None:
    """Return how certain the ranks are: by census division for US counties, or else by group."""
    terms, units = terms_of(ranking), ranking.units
    level = "region" if "region" in units else "group"
    if not terms.grouped or not terms.quarters or units[level].nunique() > MOST_REGIONS:
        return None
    region = "census division" if level == "region" else terms.group.one
    parts = _precision_by(ranking, units[level]).sort_values("width", ascending=False)
    return terms.table("table.by-region", _precision(capital(region), parts, terms), region=region)


def _precision_by(ranking: IndexRanking, key: np.ndarray | pd.Series) -> pd.DataFrame:
    rows = pd.DataFrame({"width": ranking.widths, "certain": ranking.certain}).groupby(key)
    return rows.mean().assign(units=rows.size())


def _precision(heading: str, parts: pd.DataFrame, terms: Terms) -> list[Column]:
    show = partial(number, decimals=int(parts["width"].max() < 30))
    columns = [text_column(heading, parts.index, names_row=True)]
    if "units" in parts:
        columns.append(number_column(capital(terms.noun.many), parts["units"], number))
    columns.append(number_column("Mean width, in places", parts["width"], show))
    if terms.quarters:
        columns.append(number_column("With high certainty", parts["certain"], percent))
    return columns


def _beside(
    ranking: IndexRanking, ranks: RankSummary, members: Any = slice(None)
) -> dict[str, Any]:
    """Return how precise other ranks of these `members` are, and how far from the report's."""
    ours, _ = places(ranking.ranks.expected_rank[members])
    return {
        "width": np.mean((ranks.high - ranks.low)[members]),
        "certain": np.mean(ranks.p_quartile[members] >= HIGH_CERTAINTY),
        "move": np.median(np.abs(ranks.rank[members] - ours)),
    }


def _side_by_side(terms: Terms, passage: str, rows: dict[str, Any], **facts: Any) -> Table:
    parts = pd.DataFrame.from_dict(rows, "index")
    moves = number_column("Median move from this report's rank", parts["move"], number)
    return terms.table(passage, [*_precision("Ranking", parts, terms), moves], **facts)


def covariate_gain(ranking: IndexRanking) -> list[Block]:
    """Return what the covariates add, and the ranks with their effects taken out."""
    plain, terms, adjusted = ranking.without_covariates, terms_of(ranking), ranking.index.adjusted
    if plain is None:
        return []
    before, after = plain.widths.mean(), ranking.widths.mean()
    rankings = {"Without covariates": plain.ranks, "With covariates (this report)": ranking.ranks}
    rankings |= {"Risk-adjusted": adjusted} if adjusted else {}
    rows = {name: _beside(ranking, ranks) for name, ranks in rankings.items()}
    words = terms.prose("covariate-gain", change=(after - before) / max(before, 1e-9))
    return [words, _side_by_side(terms, "table.by-model", rows, adjusted=bool(adjusted))]


def domains(ranking: IndexRanking) -> Table | None:
    """Return the ranks on each domain of the index."""
    if not ranking.index.domains:
        return None
    rows = {"The whole index": _beside(ranking, ranking.ranks)}
    for name, ranks in ranking.index.domains.items():
        rows[f"{capital(name)} alone"] = _beside(ranking, ranks, ranking.model.fit.members(name))
    return _side_by_side(terms_of(ranking), "table.domains", rows)


def weights(ranking: IndexRanking) -> list[Block]:
    """Return how far the ranks depend on the weights."""
    other, terms, units = ranking.reweighted, terms_of(ranking), len(ranking)
    if other is None:
        return []
    labels = [indicator.label for indicator in ranking.indicators]
    rankings = ["Equal weights", *(f"Double the weight of {label}" for label in labels)]
    rankings += [f"Leave out {label}" for label in labels]
    ranks = np.vstack([other.equal, other.doubled, other.without])
    moves = np.abs(ranks - other.rank)
    columns = [
        text_column("Change", rankings, names_row=True),
        number_column("Median move, in places", np.median(moves, axis=1), number),
        number_column("Largest move", moves.max(axis=1), number),
    ]
    if terms.quarters:
        changed = quartile_of(ranks, units) != quartile_of(other.rank, units)
        columns.append(number_column("Change quarter", changed.mean(axis=1), percent))
    widths = {"reweighted": np.mean(other.high - other.low), "usual": ranking.widths.mean()}
    return [terms.prose("other-weights", **widths), terms.table("table.weights", columns)]


def groups_heading(ranking: IndexRanking) -> str:
    """Return the heading of the section on groups, if there are any."""
    return terms_of(ranking).say("groups-heading")


def within_groups(ranking: IndexRanking) -> Prose | None:
    """Return how precise the ranks inside groups are, and how the publisher's compare."""
    terms, table, paragraphs = terms_of(ranking), ranking.table, []
    if "group" not in table:
        return None
    sizes = table.groupby("group")["unit"].transform("size")
    if terms.grouped:
        span = ((table["group_rank_high"] - table["group_rank_low"]) / sizes)[sizes > 1]
        paragraphs += terms.paragraphs(
            "within-groups",
            within=span.mean() if len(span) else None,
            overall=ranking.widths.mean() / len(ranking),
            alone=table["group"][sizes == 1].tolist(),
        )
    if ranking.official is not None:
        official = table["official_rank"].astype(float)
        ranked = official.groupby(table["group"]).transform("count")
        alike = (ranking.official["out_of"] == sizes) & (ranked == sizes) & (sizes > 1)
        outside = (official < table["group_rank_low"]) | (official > table["group_rank_high"])
        paragraphs += terms.paragraphs(
            "official-ranks",
            published=ranking.official["published"].notna().any(),
            unranked=official.isna().sum(),
            alike=alike.sum(),
            everywhere=alike.all(),
            outside=outside[alike].sum(),
        )
    return Prose(paragraphs=paragraphs) if paragraphs else None


@for_readers
def measures(table: UnitTable, indicators: tuple[Indicator, ...]) -> Table:
    """Return what each measure of the index is, and its weight."""
    specs = [indicator.table.spec for indicator in indicators]
    names, shares = [display_of(i).heading for i in indicators], [i.share for i in indicators]
    columns = [
        text_column(gettext("Measure"), names, names_row=True),
        number_column(gettext("Weight"), shares, lambda share: as_percent(exact(100 * share, 3))),
        text_column(gettext("Better"), (gettext(str(spec.better)) for spec in specs)),
    ]
    if any(spec.domain for spec in specs):
        parts = (spec.domain or gettext(NOT_AVAILABLE) for spec in specs)
        columns.append(text_column(gettext("Part"), parts))
    sources = (i.table.spec.source or i.table.file_name for i in indicators)
    columns.append(text_column(gettext("Source"), sources))
    by_age = any(indicator.table.ages for indicator in indicators)
    return terms_of(table).table("table.measures", columns, by_age=by_age)


def missing_data(ranking: IndexRanking) -> list[Block]:
    """Return who lacks each measure, and how the model's values differ from a group's mean."""
    terms, units, imputed = terms_of(ranking), ranking.units, ranking.imputed
    if not imputed.any():
        return [terms.prose("nothing-missing")]
    lacking = np.flatnonzero(imputed.any(axis=1))
    labels = [capital(ranking.indicators[index].label) for index in lacking]
    imputed = imputed[lacking]
    columns = [
        text_column("Measure", labels, names_row=True),
        number_column(f"{capital(terms.noun.many)} without it", imputed.sum(axis=1), number),
        number_column("Share", imputed.mean(axis=1), lambda share: f"{share:.1%}"),
    ]
    facts: dict[str, Any] = {"others": len(lacking) < len(ranking.indicators)}
    facts |= dict.fromkeys(("rural", "population"))
    if "rural" in units:
        facts["rural"], rural = units["rural"].mean(), [units["rural"][i].mean() for i in imputed]
        columns.append(number_column("Of those, rural", rural, percent))
    if "population" in units:
        facts["population"] = known(units["population"].median())
        sizes = [units["population"][rows].median() for rows in imputed]
        columns.append(number_column("Their median population", sizes, number, "not known"))
    return [terms.table("table.missing", columns, **facts), _imputation(ranking)]


def _imputation(ranking: IndexRanking) -> Table:
    terms, values, rows = terms_of(ranking), ranking.index.values, []
    groups = ranking.units["group"] if terms.grouped else np.zeros(len(ranking))
    for index, indicator in enumerate(ranking.indicators):
        if (gaps := ranking.imputed[index]).any():
            observed, display = pd.Series(indicator.observed), display_of(indicator)
            substitute = observed.groupby(groups).transform("mean").fillna(observed.mean())[gaps]
            ends = np.array([values.mean[index], values.low[index], values.high[index]])
            mean, low, high = indicator.multiplier * ends[:, gaps]
            figures = substitute.mean(), mean.mean(), (substitute - mean).abs().mean()
            rows.append([display.heading, *map(display.cell, (*figures, np.mean(high - low) / 2))])
    labels = ("By mean substitution", "By the model", "Mean gap between them", "The model's margin")
    return terms.table("table.filled-in", row_columns(["Measure", *labels], rows, range(1, 5)))


def covariates(table: UnitTable) -> Table | None:
    """Return the covariates and their levels."""
    if not table.covariates:
        return None
    terms, rows = terms_of(table), []
    for covariate in table.covariates:
        values = covariate.values
        if values.dtype == float:
            facts = {"least": values.min(), "most": values.max(), "gaps": values.isna().sum()}
            described = terms.say("numeric-covariate", **facts)
        else:
            counts = values.value_counts(sort=False).items()
            described = "; ".join(f"{level} ({count:,})" for level, count in counts)
        rows.append((covariate.label, described))
    labels = ("Covariate", f"Categories, with their numbers of {terms.noun.many}")
    return captioned_table(terms.paragraphs("table.covariates"), row_columns(labels, rows))


def survey_check(ranking: IndexRanking) -> list[Block]:
    """Return whether a recognised file's survey measures are a model's output."""
    checks, terms = ranking.data.survey_checks, terms_of(ranking)
    if not checks:
        return []
    modelled = [check for check in checks if check.model_based]
    tested = any(check.share_narrower or check.slope is not None for check in modelled)
    labels = {indicator.name: capital(indicator.label) for indicator in ranking.indicators}
    columns = [
        text_column("Measure", (labels[check.measure] for check in checks), names_row=True),
        text_column("Sample sizes", ("given" if c.has_sample_sizes else "none" for c in checks)),
        number_column("Median margin", [c.median_margin for c in checks], "±{:.0%}".format),
        number_column("Narrower than the state's", [c.share_narrower for c in checks], percent),
        number_column("Slope on size", [c.slope for c in checks], lambda s: number(s, 2)),
        text_column("Verdict", ("modelled" if c.model_based else "direct" for c in checks)),
    ]
    words = terms.prose("surveys", modelled=bool(modelled), tested=tested)
    return [words, terms.table("table.surveys", columns)]


def predictive_checks(ranking: IndexRanking) -> Table | None:
    """Return whether tables simulated from the model look like this one."""
    checks = check_spread(ranking.model.fit, ranking.settings.seed)
    rows = []
    for indicator, check in zip(ranking.indicators, checks, strict=True):
        if check:
            figures = np.array([check.observed, *np.quantile(check.replicated, [0.05, 0.95])])
            observed, low, high = (significant(x) for x in figures * indicator.multiplier)
            verdict = "fits"
            if check.is_poor(sum(map(bool, checks))):
                verdict = "poor: too narrow" if check.p_value < 0.5 else "poor: too wide"
            heading = display_of(indicator).heading
            rows.append((heading, observed, f"{low} to {high}", chance(check.p_value), verdict))
    if not rows:
        return None
    labels = ("Measure", "In the data", "In 90% of simulations", "Simulations as wide", "Verdict")
    passage = terms_of(ranking).paragraphs("table.predictive", unchecked=len(checks) - len(rows))
    return captioned_table(passage, row_columns(labels, rows, numeric=(1, 2, 3)))


def in_detail(ranking: IndexRanking) -> Table | None:
    """Return each unit's estimate of each measure: for a small table, or for those in focus."""
    terms, table = terms_of(ranking), ranking.table
    shown = np.arange(len(table)) if len(table) <= MOST_IN_DETAIL else ranking.data.highlighted
    if not 0 < len(shown) <= MOST_IN_DETAIL or len(ranking.indicators) > MOST_MEASURES_IN_DETAIL:
        return None
    columns = [text_column(terms.heading, table["name"].iloc[shown], names_row=True)]
    for indicator in ranking.indicators:
        rows = ranking.measures[ranking.measures["measure"] == indicator.name].iloc[shown]
        columns.append(_with_margins(rows, display_of(indicator)))
    facts = {"everyone": len(shown) == len(table), "filled": ranking.imputed[:, shown].any()}
    focus = np.flatnonzero(np.isin(shown, ranking.data.focus.units))
    whole = terms.table("table.in-detail", columns, **facts)
    return ordered_table(whole, table.iloc[shown], ranking.settings.order, focus)


def _with_margins(rows: pd.DataFrame, display: Display) -> Column:
    values, margins = rows["estimate"], (rows["estimate_high"] - rows["estimate_low"]) / 2
    cells = values.map(display.cell) + "\u00a0±" + margins.map(display.cell)
    cells = cells.mask(rows["imputed"], "[" + cells + "]").mask(values.isna(), "does not apply")
    order = values.fillna(values.min()).tolist()
    return text_column(display.heading, cells, numeric=True, sort_by=order)
