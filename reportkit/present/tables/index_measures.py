"""The measures of an index, their gaps, and how well the model fits them."""

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Prose, Table
from reportkit.data.table import UnitTable
from reportkit.likelihoods.indicator import Indicator
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.tables.league_table import ordered_table
from reportkit.present.terms import display_of, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.stats.composite import check_spread
from reportkit.text.words import capital, chance, listed, number, percent, significant

MOST_IN_DETAIL = 300  # units; past it, the table of measures is left to the downloads
MOST_MEASURES_IN_DETAIL = 6


def measures(table: UnitTable, indicators: tuple[Indicator, ...]) -> Table:
    specs = [indicator.table.spec for indicator in indicators]
    columns = [
        text_column("Measure", (display_of(i).heading for i in indicators), names_row=True),
        number_column("Weight", [i.share for i in indicators], lambda w: f"{100 * w:.3g}%"),
        text_column("Better", (spec.better for spec in specs)),
    ]
    if any(spec.domain for spec in specs):
        columns.append(text_column("Part", (spec.domain or "none" for spec in specs)))
    sources = (i.table.spec.source or i.table.file_name for i in indicators)
    notes = [
        f"Years of life lost give each death the years that it fell short of 75, as if every "
        f"{terms_of(table).noun.one} had the ages of the US standard population of 2000."
    ]
    return Table(
        caption="The measures and their weights",
        columns=[*columns, text_column("Source", sources)],
        notes=notes if any(indicator.table.ages for indicator in indicators) else [],
    )


def missing_data(ranking: IndexRanking) -> list[Block]:
    """Who lacks each measure, and how the model's values differ from a group's mean."""
    terms, units, imputed = terms_of(ranking), ranking.units, ranking.imputed
    if not imputed.any():
        return [
            Prose(
                paragraphs=[
                    f"Every {terms.noun.one} has data for every measure that applies to it."
                ]
            )
        ]
    lacking = np.flatnonzero(imputed.any(axis=1))
    labels = [capital(ranking.indicators[index].label) for index in lacking]
    imputed = imputed[lacking]
    columns = [
        text_column("Measure", labels, names_row=True),
        number_column(f"{capital(terms.noun.many)} without it", imputed.sum(axis=1), number),
        number_column("Share", imputed.mean(axis=1), lambda share: f"{share:.1%}"),
    ]
    among_all = []
    if "rural" in units:
        rural = [units["rural"][rows].mean() for rows in imputed]
        columns.append(number_column("Of those, rural", rural, percent))
        among_all.append(f"{percent(units['rural'].mean())} are rural")
    if "population" in units:
        sizes = [units["population"][rows].median() for rows in imputed]
        columns.append(number_column("Their median population", sizes, number, "not known"))
        among_all.append(f"the median population is {number(units['population'].median())}")
    notes = [f"Of all {terms.noun.many}, {listed(among_all)}."] if among_all else []
    notes += ["The other measures are complete."] * (len(lacking) < len(ranking.indicators))
    return [Table(caption="Missing data", columns=columns, notes=notes), _imputation(ranking)]


def _imputation(ranking: IndexRanking) -> Table:
    terms, rows = terms_of(ranking), []
    groups = ranking.units["group"] if terms.grouped else np.zeros(len(ranking))
    for index, indicator in enumerate(ranking.indicators):
        if (gaps := ranking.imputed[index]).any():
            observed, display = pd.Series(indicator.observed), display_of(indicator)
            substitute = observed.groupby(groups).transform("mean").fillna(observed.mean())[gaps]
            values = ranking.index.values
            mean, low, high = (
                indicator.multiplier * end[index, gaps]
                for end in (values.mean, values.low, values.high)
            )
            figures = substitute.mean(), mean.mean(), (substitute - mean).abs().mean()
            rows.append([display.heading, *map(display.cell, (*figures, np.mean(high - low) / 2))])
    whose = f"its {terms.group.one}'s mean" if terms.grouped else "the mean"
    labels = ("By mean substitution", "By the model", "Mean gap between them", "The model's margin")
    names, *cells = zip(*rows, strict=True)
    return Table(
        caption="What is filled in for a missing measure, on average",
        columns=[
            text_column("Measure", names, names_row=True),
            *(text_column(*pair, numeric=True) for pair in zip(labels, cells, strict=True)),
        ],
        notes=[
            f"Mean substitution gives a {terms.noun.one} {whose}, as if that were known exactly. "
            f"The model's margin is half its {terms.level} interval, and is carried into the rank."
        ],
    )


def covariates(table: UnitTable) -> Table | None:
    if not table.covariates:
        return None
    described = []
    for values in (covariate.values for covariate in table.covariates):
        if values.dtype == float:
            gaps = f"; not known ({values.isna().sum():,})" * bool(values.isna().any())
            ends = (significant(end) for end in (values.min(), values.max()))
            described.append(f"A number, from {' to '.join(ends)}{gaps}")
        else:
            counts = values.value_counts(sort=False).items()
            described.append("; ".join(f"{level} ({count:,})" for level, count in counts))
    return Table(
        caption="The covariates",
        columns=[
            text_column("Covariate", (c.label for c in table.covariates), names_row=True),
            text_column(
                f"Categories, with their numbers of {terms_of(table).noun.many}", described
            ),
        ],
    )


def survey_check(ranking: IndexRanking) -> list[Block]:
    """Whether a recognised file's survey measures are a model's output."""
    checks = ranking.data.survey_checks
    if not checks:
        return []
    modelled = [check for check in checks if check.model_based]
    if not modelled:
        text = "The survey measures behave like direct estimates, so the model may shrink them."
    else:
        shown = any(check.share_narrower or check.slope is not None for check in modelled)
        text = (
            "A county's sample is part of its state's, and grows with its population. So a direct "
            "estimate has a wider interval than its state's, and one that narrows with size. "
            + (
                "These survey measures do not behave so: they come from a model. "
                if shown
                else "This file is too small to test, but from 2016 the publisher used a model. "
            )
            + "They are therefore not shrunk again. Their narrow intervals leave out how far a "
            "county may truly differ from that model's prediction, so the ranks look more "
            "certain than they are, those for morbidity most of all."
        )
    labels = {indicator.name: capital(indicator.label) for indicator in ranking.indicators}
    table = Table(
        caption="Are the survey measures model-based already?",
        columns=[
            text_column("Measure", (labels[check.measure] for check in checks), names_row=True),
            text_column(
                "Sample sizes", ("given" if c.has_sample_sizes else "none" for c in checks)
            ),
            number_column("Median margin", [c.median_margin for c in checks], "±{:.0%}".format),
            number_column("Narrower than the state's", [c.share_narrower for c in checks], percent),
            number_column("Slope on size", [c.slope for c in checks], lambda s: number(s, 2)),
            text_column("Verdict", ("modelled" if c.model_based else "direct" for c in checks)),
        ],
        notes=[
            "Over the whole file. The margin is relative to the estimate. The slope is of its "
            "logarithm on that of population: −0.5 if samples are in proportion to population, and "
            "0 if unrelated. n/a: the file has no state rows, or too few counties."
        ],
    )
    return [Prose(paragraphs=[text]), table]


def predictive_checks(ranking: IndexRanking) -> Table | None:
    checks = check_spread(ranking.model.fit, ranking.settings.seed)
    rows = []
    for indicator, check in zip(ranking.indicators, checks, strict=True):
        if check:
            display = display_of(indicator)
            figures = np.array([check.observed, *np.quantile(check.replicated, [0.05, 0.95])])
            observed, low, high = (significant(x) for x in figures * indicator.multiplier)
            verdict = "fits"
            if check.is_poor(sum(map(bool, checks))):
                verdict = f"poor: too {'narrow' if check.p_value < 0.5 else 'wide'}"
            rows.append(
                (display.heading, observed, f"{low} to {high}", chance(check.p_value), verdict)
            )
    if not rows:
        return None
    labels = ("Measure", "In the data", "In 90% of simulations", "Simulations as wide", "Verdict")
    return Table(
        caption="Does the model reproduce each measure's interquartile range?",
        columns=[
            text_column(label, cells, names_row=at == 0, numeric=0 < at < 4)
            for at, (label, cells) in enumerate(zip(labels, zip(*rows, strict=True), strict=True))
        ],
        notes=[
            "New data were simulated from the fitted model. The share as wide is the posterior "
            "predictive p-value, which luck alone can put near 0 or 100%. A fit is poor where the "
            "gap is over 5% and beyond chance, given the number of measures checked. Ranks that "
            "lean on such a measure are less reliable."
            + " Measures that are smoothed already, or have too few figures, are not checked."
            * (len(rows) < len(checks))
        ],
    )


def in_detail(ranking: IndexRanking) -> Table | None:
    """Each unit's estimate of each measure: for a small table, or for those in focus."""
    terms, table = terms_of(ranking), ranking.table
    shown = np.arange(len(table)) if len(table) <= MOST_IN_DETAIL else ranking.data.highlighted
    if not 0 < len(shown) <= MOST_IN_DETAIL or len(ranking.indicators) > MOST_MEASURES_IN_DETAIL:
        return None
    columns = [text_column(terms.heading, table["name"].iloc[shown], names_row=True)]
    for indicator in ranking.indicators:
        rows = ranking.measures[ranking.measures["measure"] == indicator.name].iloc[shown]
        display = display_of(indicator)
        margins = (rows["estimate_high"] - rows["estimate_low"]) / 2
        cells = [
            f"{'[' * gap}{display.cell(value)}\u00a0±{display.cell(margin)}{']' * gap}"
            if np.isfinite(value)
            else "does not apply"
            for value, margin, gap in zip(rows["estimate"], margins, rows["imputed"], strict=True)
        ]
        order = rows["estimate"].fillna(rows["estimate"].min()).tolist()
        columns.append(Column(label=display.heading, cells=cells, numeric=True, sort_by=order))
    note = f"The margin is half the {terms.level} interval; measures.csv has its limits."
    if ranking.imputed[:, shown].any():
        note += " Square brackets mark a value that the model filled in."
    whose = terms.noun.one if len(shown) == len(table) else f"{terms.noun.one} in focus"
    focus = np.flatnonzero(np.isin(shown, ranking.data.focus.units)).tolist()
    caption = f"The model's estimate of each measure, for every {whose}"
    return ordered_table(table.iloc[shown], ranking.settings, columns, caption, [note], focus)
