"""What a map says of each unit: its category, and whether that is in doubt."""

from dataclasses import dataclass, field
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from reportkit.blocks import Category
from reportkit.present.looks import CHANGE_LOOKS, NEITHER, STATUS_LOOKS, Look
from reportkit.present.terms import on_its_side
from reportkit.release.terms import FEWEST_FOR_QUARTER_CLAIMS, Terms
from reportkit.text.language import gettext
from reportkit.text.words import capital, places, quarter_name, shortened

SHADES = ("#FBF2BC", "#9BD3B9", "#2B86B0", "#14305E")
_RANKS = ["unit", "name", "rank", "rank_low", "rank_high"]


@dataclass(frozen=True, repr=False)
class Shading:
    """`rows` has a row for each unit, with `unit`, `name`, any `group`, and these:

    - `category`: a position in `categories`. With no categories, `label` is written on the map
    - `doubtful`: it is hatched
    - `detail`: what a reader who points at it is told
    - `own_data`: where it is there and false, the unit is crossed
    """

    terms: Terms  # with the facts of its passage
    passage: str  # `figure.PASSAGE` has the headline, subtitle and description
    rows: pd.DataFrame
    categories: list[Category]
    columns: list[str]  # of `rows`, for the figure's data
    doubt: str = ""  # what hatching means
    # Where shapes are too small for a symbol, small maps show these units, under these titles.
    panels: dict[str, pd.Series] = field(default_factory=dict)
    is_blank: bool = False  # it would tell no unit from another


def by_quarter(terms: Terms, rows: pd.DataFrame, units: int) -> Shading:
    """`rows` are some or all of a ranking of this many `units`, as in `ranks.csv`."""
    columns, terms = [*_RANKS, "quartile", "p_quartile"], terms.knowing(units=units)
    if units < FEWEST_FOR_QUARTER_CLAIMS:
        runs = map(places, rows["rank_low"], rows["rank_high"])
        labels = list(map("{}\n{}".format, shortened(rows["name"].tolist()), runs))
        rows = rows.assign(category=0, doubtful=False, label=labels, detail=_ranks(terms, rows))
        terms = terms.knowing(rows=rows.to_dict("records"), parts=[])
        return Shading(terms, "map", rows, [], columns)
    detail = _ranks(terms, rows, chances=rows["p_quartile"].map(on_its_side).tolist())
    quarter = rows["quartile"].astype(int)
    names = {q: quarter_name(q) for q in (1, 2, 3, 4)}
    titles = {q: fill(gettext("Clearly in the %(part)s", part=names[q]), 16) for q in names}
    return Shading(
        terms.knowing(rows=[], parts=[_of_quarter(rows, q) for q in names]),
        "map",
        rows.assign(category=quarter - 1, doubtful=~rows["certain"], detail=detail),
        [Category(label=capital(names[q]), shade=SHADES[q - 1], symbol=str(q)) for q in names],
        columns,
        gettext("Uncertain"),
        {titles[q]: (quarter == q) & rows["certain"] for q in names},
    )


def _of_quarter(rows: pd.DataFrame, quartile: int) -> dict[str, Any]:
    """How many are placed in it, how many surely, and the groups that have most of those."""
    placed = rows[rows["quartile"] == quartile]
    sure = placed[placed["certain"]]
    several = "group" in rows and rows["group"].nunique() > 1
    groups = sure["group"].value_counts().index[:3].astype(str).tolist() if several else []
    return {"quartile": quartile, "placed": len(placed), "sure": len(sure), "groups": groups}


def by_tier(terms: Terms, rows: pd.DataFrame, tiers: int) -> Shading:
    """A unit is in doubt if its rank interval takes in more than half of the table."""
    ramp = LinearSegmentedColormap.from_list("tiers", SHADES)(np.linspace(0, 1, tiers))
    shades = list(map(to_hex, ramp)) if tiers > 1 else [NEITHER]
    tier, wide = rows["tier"].astype(int), rows["rank_high"] - rows["rank_low"] >= len(rows) / 2
    bands = np.array_split(np.arange(1, tiers + 1), min(tiers, 4))
    return Shading(
        terms.knowing(units=len(rows), tiers=tiers, wide=int(wide.sum())),
        "tier-map",
        rows.assign(category=tier - 1, doubtful=wide, detail=_ranks(terms, rows)),
        [Category(label=f"Tier {t}", shade=s, symbol=str(t)) for t, s in enumerate(shades, 1)],
        [*_RANKS, "tier"],
        "Rank very uncertain",
        {terms.say("map.tiers", first=b[0], last=b[-1]): tier.isin(b) for b in bands if tiers > 1},
        is_blank=tiers == 1,
    )


def _ranks(terms: Terms, rows: pd.DataFrame, chances: list[float] | None = None) -> list[str]:
    return terms.paragraphs("map.ranks", rows=rows[_RANKS].to_dict("records"), chances=chances)


def by_status(terms: Terms, rows: pd.DataFrame) -> Shading:
    """`rows` are those of `outliers.csv` for one measure and period."""
    return _by_word(terms, "status-map", rows.assign(detail=""), STATUS_LOOKS, "status")


def by_verdict(terms: Terms, rows: pd.DataFrame, value: str) -> Shading:
    """`rows` have a `verdict` on the change in the column `value`, and its interval.

    `terms` know the `earlier` and `later` periods, and any `step` that the change is over.
    """
    columns = [value, f"{value}_low", f"{value}_high"]
    changes = [None if np.isnan(row).any() else list(row) for row in rows[columns].to_numpy(float)]
    rows = rows.assign(detail=terms.paragraphs("map.changes", changes=changes))
    return _by_word(terms, "change-map", rows, CHANGE_LOOKS, "verdict", *columns)


def _by_word(
    terms: Terms, passage: str, rows: pd.DataFrame, looks: dict[str, Look], *columns: str
) -> Shading:
    """Shade by the words in the first of `columns`. The one with no symbol is the usual one."""
    said = rows[columns[0]]
    keys = {word: capital(terms.verdict(word)) for word in looks if (said == word).any()}
    return Shading(
        terms.knowing(named={word: rows["name"][said == word].tolist() for word in looks}),
        passage,
        rows.assign(category=said.map(list(keys).index), doubtful=False),
        [Category(label=keys[w], shade=looks[w].shade, symbol=looks[w].mark) for w in keys],
        ["unit", "name", *columns],
        panels={key: said == word for word, key in keys.items() if looks[word].mark},
        is_blank=not any(looks[word].mark[:1] in ("!", "+") for word in keys),
    )
