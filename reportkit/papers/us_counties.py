"""Athens and others (2013): each printed claim beside our figure."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from reportkit.blocks import Table
from reportkit.data.composite.read import read_composite
from reportkit.likelihoods.indicator import Indicator, prepare_indicators
from reportkit.models.index import fit_index
from reportkit.models.weighted_index import WeightedIndex
from reportkit.papers.claims import Claim, check, compare
from reportkit.present.tables.columns import number_column, text_column
from reportkit.ranks.index import IndexRanking, rank_index, rank_without_covariates
from reportkit.stats.composite.checks import check_spread
from reportkit.stats.composite.draws import sample_composite
from reportkit.text import say
from reportkit.text.words import capital, chance, number, out_of, percent

NEAR = 0.05  # of the printed figure
POOR_FIT = 0.05
FITS_IN_PAPER = {
    "poor_health": True,
    "low_birth_weight": True,
    "mental_days": True,
    "physical_days": False,
    "premature_death": False,
}
WIDE_REGIONS = ("Mountain", "East South Central", "West South Central")
ONE_IN_HELD_OUT, HELD_OUT_DRAWS = 10, 200


def with_workbook_deaths(ranking: IndexRanking) -> IndexRanking:
    """The same analysis, with the workbook's own years of life lost in place of deaths by age."""
    table = read_composite(ranking.settings.model_copy(update={"measures": {}}))
    posterior = WeightedIndex(fit_index(table, prepare_indicators(table)), overall_only=True)
    return rank_index(posterior, rank_without_covariates(posterior))


def _empty(ranking: IndexRanking) -> IndexRanking:
    assert ranking.without_covariates is not None
    return ranking.without_covariates


def _near(claim: str, printed: str, computed: float, near: float | None = None) -> Claim:
    near = near or round(NEAR * float(printed.replace(",", "").rstrip("%")), 1)
    return compare(claim, printed, computed, near=near, note=say("us.note.inputs"))


def _stated(claim: str, computed: str, holds: bool, rule: str, **facts: Any) -> Claim:
    """Judge what the paper says in words. The passage `rule` says what must hold."""
    return check(claim, "yes", computed, holds, say(rule, **facts))


def headline_claims(ranking: IndexRanking) -> list[Claim]:
    empty, units = _empty(ranking), len(ranking)
    before, after = empty.widths.mean(), ranking.widths.mean()
    gain, certain = 100 * (before - after) / units, 100 * empty.certain.mean()
    return [
        _near("Empty model: mean width of the rank intervals", "565", before),
        _near("Empty model: mean width, in percentile ranks", "18", 100 * before / units),
        _near("Covariates: fall in mean width, in percentile ranks", "2.7", gain, 0.9),
        _near("Covariates: mean width (565 less 2.7 percentiles)", "480", after),
        _near("Empty model: share in their quartile with high certainty", "65%", certain),
        _near("Empty model: counties with high certainty", "2,036", empty.certain.sum()),
        _near("Covariates: share with high certainty", "73%", 100 * ranking.certain.mean()),
        _near("Covariates: counties with high certainty", "2,293", ranking.certain.sum()),
    ]


def missing_claims(workbook: IndexRanking) -> list[Claim]:
    """These are about the workbook's own five measures."""
    shares = 100 * workbook.imputed.mean(axis=1)
    rural = 100 * np.array([workbook.units["rural"][rows].mean() for rows in workbook.imputed])
    lacking, grouping = say("us.note.missing"), say("us.note.rural")
    return [
        compare("Least missing data in a measure", "3.1%", shares.min(), near=0.1, note=lacking),
        compare("Most missing data in a measure", "13.7%", shares.max(), near=0.1, note=lacking),
        compare("Lowest rural share of missing data", "72%", rural.min(), near=2, note=grouping),
        compare("Highest rural share of missing data", "92%", rural.max(), near=2, note=grouping),
    ]


def fit_claims(ranking: IndexRanking) -> list[Claim]:
    checks = check_spread(ranking.model.fit, ranking.settings.seed)
    claims, rule = [], say("us.note.fit", poor=POOR_FIT)
    for indicator, found in zip(ranking.indicators, checks, strict=True):
        assert found is not None
        fits = FITS_IN_PAPER[indicator.name]
        claim, printed = f"Predictive check of {indicator.label}", "fits" if fits else "fits poorly"
        agrees = (min(found.p_value, 1 - found.p_value) >= POOR_FIT) == fits
        claims.append(check(claim, printed, f"p: {chance(found.p_value)}", agrees, rule))
    return claims


def pattern_claims(ranking: IndexRanking) -> list[Claim]:
    """The paper's claims in words about whose ranks are uncertain."""
    table, widths = ranking.table, pd.Series(ranking.widths)
    wide, people = widths >= widths.quantile(0.75), ranking.units["population"]
    small, usual = people[wide].median(), people[~wide].median()
    middle = table["quartile"][wide].isin([2, 3]).mean()
    by_region = wide.groupby(ranking.units["region"]).mean()
    named = [f"{region} {percent(by_region[region])}" for region in WIDE_REGIONS]
    above = int((by_region[list(WIDE_REGIONS)] > wide.mean()).sum())
    sizes = f"{number(small)} v {number(usual)}"
    claims = [
        _stated("Counties with wide intervals are small", sizes, small < usual, "us.note.small"),
        _stated(
            "They rank in the middle quartiles", percent(middle), middle > 0.5, "us.note.middle"
        ),
        _stated(
            "They are concentrated in the Mountain and central South regions",
            out_of(above, len(WIDE_REGIONS)),
            above == len(WIDE_REGIONS),
            "us.note.regions",
            shares=named,
        ),
    ]
    for domain, ranks in ranking.index.domains.items():
        claim = f"{capital(domain)} ranks are less precise than the composite"
        own, whole = np.mean(ranks.high - ranks.low), widths.mean()
        claims += [
            _stated(claim, f"{number(own)} v {number(whole)}", own > whole, "us.note.domain")
        ]
    return claims


def state_claims(ranking: IndexRanking) -> list[Claim]:
    table = ranking.table.dropna(subset="observed")
    scores, states = table["observed"], table["group"].nunique()
    means = scores.groupby(table["group"]).transform("mean")
    degrees = states - 1, len(table) - states
    ratio = means.var() / degrees[0] / ((scores - means).var() / degrees[1])
    sizes = ranking.table.groupby("group")["unit"].transform("size")
    within = ((ranking.table["group_rank_high"] - ranking.table["group_rank_low"]) / sizes).mean()
    overall = ranking.widths.mean() / len(ranking)
    clusters = f"F = {number(ratio)}", fdtrc(*degrees, ratio) < 0.05
    wider = f"{percent(within)} v {percent(overall)}", within > overall
    return [
        _stated("Counties cluster significantly by state", *clusters, "us.note.cluster"),
        _stated("In-state intervals are impractically wide", *wider, "us.note.in-state"),
    ]


def imputation_claim(workbook: IndexRanking) -> Claim:
    """Hide every tenth county's figures, and predict them by the model and by the state's mean."""
    held_out = np.arange(len(workbook)) % ONE_IN_HELD_OUT == 0
    model = fit_index(workbook.model.table, [_without(i, held_out) for i in workbook.indicators])
    draws = sample_composite(model.fit, HELD_OUT_DRAWS, workbook.settings.seed)
    predicted, ratios = draws.values.mean(axis=1), []
    for indicator, values in zip(workbook.indicators, predicted, strict=True):
        truth = pd.Series(indicator.observed)
        state = truth.mask(held_out).groupby(workbook.units["group"]).transform("mean")
        errors = pd.DataFrame({"model": indicator.multiplier * values, "state": state})
        squares = (errors.sub(truth, axis=0)[held_out].dropna() ** 2).mean()
        ratios.append(np.sqrt(squares["model"] / squares["state"]))
    found = f"{min(ratios):.2f} to {max(ratios):.2f}", max(ratios) < 1
    return _stated("The model imputes better than mean substitution", *found, "us.note.imputation")


def _without(indicator: Indicator, units: np.ndarray) -> Indicator:
    measure = indicator.measure
    kept = ~units[measure.unit]
    rest = replace(measure, observations=measure.observations.take(kept), unit=measure.unit[kept])
    return replace(indicator, measure=rest)


def choice_of_deaths(ranking: IndexRanking, workbook: IndexRanking) -> Table:
    rankings = [_empty(ranking), ranking, _empty(workbook), workbook]
    deaths = ["By age, thinned to three years (this report)"] * 2
    deaths += ["The workbook's estimate and interval"] * 2
    columns = [
        text_column("Years of life lost", deaths, names_row=True),
        text_column("Model", ["Empty", "With covariates"] * 2),
        number_column("Mean width", [r.widths.mean() for r in rankings], number),
        number_column("With high certainty", [r.certain.mean() for r in rankings], "{:.1%}".format),
    ]
    return Table(caption=say("us.deaths"), columns=columns)
