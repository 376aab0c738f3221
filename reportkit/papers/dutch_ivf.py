"""Lingsma, Eijkemans and Steyerberg (2009): each printed number beside ours, and the errata.

Every table of pairs here is laid out as the paper's Table 2: the percentage chance that the
column's clinic is worse than the row's.
"""

from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Prose, Table
from reportkit.bundled import INPUTS
from reportkit.papers.claims import Claim, check, compare, no_data
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    row_columns,
    text_column,
)
from reportkit.ranks.ranking import Ranking
from reportkit.stats.pairwise import normal_pairwise
from reportkit.text import paragraphs, say
from reportkit.text.words import number


def printed_table_1() -> pd.DataFrame:
    return pd.read_csv(INPUTS / "dutch_ivf_2004.csv", index_col="clinic")


def printed_table_2() -> pd.DataFrame:
    return pd.read_csv(INPUTS / "papers" / "dutch_ivf_pairs.csv", index_col="clinic")


def misprinted_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """Clinics whose printed counts do not give their printed rate, and the cycles that would."""
    rate = 100 * table["pregnancies"] / table["cycles_as_printed"]
    implied = (100 * table["pregnancies"] / table["rate_as_printed"]).round()
    wrong = (rate - table["rate_as_printed"]).abs() > 0.05 + 1e-9
    return table.assign(rate_from_counts=rate, implied_cycles=implied)[wrong]


class Pairs:
    """Table 2 as printed, beside the versions of it that account for the errata."""

    def __init__(self, ranking: Ranking) -> None:
        fit, clinics = ranking.model.fit, ranking.table["unit"].tolist()

        def chances(sds: np.ndarray) -> pd.DataFrame:
            table = 100 * normal_pairwise(fit.unit_modes, sds**2).T
            np.fill_diagonal(table, np.nan)
            return pd.DataFrame(table, clinics, clinics)

        self.printed = printed = printed_table_2()
        self.described = chances(fit.unit_sds)  # with the variances that the paper's methods give
        # These also hold the overall mean's uncertainty, which cancels in a pair.
        self.variant = chances(fit.unit_joint_sds)
        # Of two cells that do not add to 100, the misprint is the one further from `variant`.
        miss = (printed - self.variant).abs()
        self.misprinted = ((printed + printed.T - 100).abs() > 1) & (miss > miss.T)
        self.mended = printed.mask(self.misprinted, 100 - printed.T)
        # Expected ranks counted with 1 as the worst, sorted, and set against the same clinics.
        self.mirrored = pd.Series(
            np.sort(len(clinics) + 1 - _expected_ranks(self.variant)), clinics
        )

    def claim(self, claim: str, printed: str, worse: str, than: str) -> Claim:
        ours, variant = self.described[worse][than], self.variant[worse][than]
        return compare(claim, printed, ours, explained=variant, note=say("dutch.note.variance"))

    def rank_claims(self, at: str, rank: str, pcer: str, ours: Any, mirror: float) -> list[Claim]:
        """Return the claims on an Expected Rank and its PCER. `ours` has both."""
        judge = partial(compare, note=say("dutch.note.mirrored"))
        percentile = 100 * (mirror - 0.5) / len(self.mirrored)
        expected = ours["expected_rank"]
        return [
            judge(f"{at} Expected Rank", rank, expected, tolerance=0.1, explained=mirror),
            judge(f"{at} PCER", pcer, ours["pcer"], tolerance=1, explained=percentile),
        ]


def _expected_ranks(pairs: pd.DataFrame) -> pd.Series:
    return 1 + pairs.sum() / 100


def in_the_text(ranking: Ranking) -> list[Claim]:
    model, table, printed = ranking.model, ranking.table.set_index("unit"), printed_table_1()
    pairs, rounded = Pairs(ranking), say("dutch.note.rounded", variance=model.variance)
    claims = [
        compare("Clinics", "13", len(table)),
        compare("Fewest cycles", "180", table["trials"].min()),
        compare(
            "Most cycles",
            "1264",
            table["trials"].max(),
            explained=printed["cycles"]["A"],
            note=say("dutch.note.most-cycles", clinic=table["trials"].idxmax()),
        ),
        compare("Highest pregnancy rate", "32.4%", 100 * table["observed"].max()),
        compare("Lowest pregnancy rate", "14.8%", 100 * table["observed"].min()),
        compare("Variance between clinics, τ²", "0.08", model.variance),
        compare("Median s²", "0.008", model.noise),
        compare("Rankability, ρ", "0.9", model.rankability),
        compare("Share of variation that is real", "90%", 100 * model.rankability, tolerance=5),
        compare("Share that is chance", "10%", 100 - 100 * model.rankability, tolerance=5),
        compare("Lowest odds ratio", "0.57", model.effect_range[0], near=0.02, note=rounded),
        compare("Highest odds ratio", "1.74", model.effect_range[1], near=0.02, note=rounded),
        compare("Rank towards which ranks shrink", "7", table["expected_rank"].mean()),
    ]
    for end, pick, rank, pcer in (("Best", min, "1.4", "7%"), ("Worst", max, "11.9", "88%")):
        ours = table[["expected_rank", "pcer"]].apply(pick)
        claims += pairs.rank_claims(end, rank, pcer, ours, pick(pairs.mirrored))
    quoted = ("A", "B", "36%"), ("A", "D", "17%"), ("G", "F", "54%"), ("M", "J", "98%")
    for worse, than, chance in quoted:
        claims.append(pairs.claim(f"Chance that {worse} is worse than {than}", chance, worse, than))
    moved = table.index[ranking.shrunken_rank != table["observed_rank"].to_numpy()]
    order = f"{' and '.join(moved)} swap" if len(moved) else "unchanged"
    rule, stroke = say("dutch.note.order"), say("dutch.note.stroke")
    return [
        *claims,
        check("Random effects leave the order unchanged", "unchanged", order, moved.empty, rule),
        no_data("Stroke survey: τ², ρ and Expected Ranks", "0.38, 0.55, 1.7 to 8.6", stroke),
    ]


def in_table_1(ranking: Ranking) -> list[Claim]:
    table, printed = ranking.table.set_index("unit"), printed_table_1()
    pairs, misprints = Pairs(ranking), misprinted_cycles(printed)["implied_cycles"]
    rows, claims = table.to_dict("index"), []
    for place, (clinic, row) in enumerate(printed.iterrows(), 1):
        at, ours = f"Table 1, clinic {clinic}:", rows[clinic]
        cycles = compare(f"{at} cycles", f"{row['cycles_as_printed']:.0f}", ours["trials"])
        if misprints.get(clinic) == ours["trials"]:
            note = say("dutch.note.cycles", pregnancies=row["pregnancies"])
            cycles = replace(cycles, verdict="erratum", note=note)
        shrunken = ranking.shrunken_rank[table.index.get_loc(clinic)]
        rank, pcer = f"{row['expected_rank_as_printed']:.1f}", f"{row['pcer_as_printed']:.0f}%"
        claims += [
            cycles,
            compare(f"{at} rate", f"{row['rate_as_printed']:.1f}%", 100 * ours["observed"]),
            compare(f"{at} rank by fixed effects", str(place), ours["observed_rank"]),
            compare(f"{at} rank by random effects", str(place), float(shrunken)),
            *pairs.rank_claims(at, rank, pcer, ours, pairs.mirrored[str(clinic)]),
        ]
    return claims


def in_table_2(ranking: Ranking) -> list[Claim]:
    pairs, claims = Pairs(ranking), []
    for row, column in permutations(pairs.printed.index, 2):
        name = f"Table 2: chance that {column} is worse than {row}"
        claim = pairs.claim(name, f"{pairs.printed[column][row]:.0f}%", column, row)
        if pairs.misprinted[column][row]:
            note = say("dutch.note.partner", partner=pairs.printed[row][column])
            claim = replace(claim, verdict="erratum", note=note)
        claims.append(claim)
    return claims


def cycles() -> Prose:
    printed = printed_table_1()
    wrong = misprinted_cycles(printed).to_dict("index")
    others = len(printed) - len(wrong)
    return Prose(paragraphs=paragraphs("dutch.cycles", wrong=wrong, others=others))


def two_cells(ranking: Ranking) -> Prose:
    """Return the cells of Table 2 that disagree with their partners."""
    pairs = Pairs(ranking)
    items = [
        say("dutch.cell", row=r, column=c, shown=pairs.printed[c][r], partner=pairs.printed[r][c])
        for r, c in permutations(pairs.printed.index, 2)
        if pairs.misprinted[c][r]
    ]
    return Prose(paragraphs=items, style="list")


def variance(ranking: Ranking) -> list[Block]:
    """Return which variances give Table 2, and that table beside ours."""
    pairs = Pairs(ranking)
    tables = {"printed": pairs.printed, "variant": pairs.variant, "described": pairs.described}
    versions = {
        "Posterior variances, as described": pairs.described,
        "With the mean's uncertainty added": pairs.variant,
    }
    gaps = np.array([(pairs.mended - ours).abs().stack().dropna() for ours in versions.values()])
    columns = [
        text_column("Variance", versions, names_row=True),
        number_column("Cells within half a point", np.sum(gaps <= 0.5, axis=1), number),
        number_column("Largest gap, in points", gaps.max(axis=1), lambda gap: number(gap, 1)),
    ]
    fit = captioned_table(paragraphs("dutch.variances", cells=len(gaps[0])), columns)
    example = say("dutch.example", **{name: table["A"]["D"] for name, table in tables.items()})
    return [fit, Prose(paragraphs=[example]), _table_2(pairs)]


def _table_2(pairs: Pairs) -> Table:
    rows = [
        [f"{clinic}, {whose}", *table.loc[clinic].map("{:.0f}".format, "ignore").fillna("–")]
        for clinic in pairs.printed.index
        for whose, table in (("printed", pairs.printed), ("ours", pairs.described))
    ]
    labels = ["Clinic", *pairs.printed.columns]
    columns = row_columns(labels, rows, numeric=range(1, len(labels)))
    return captioned_table(paragraphs("dutch.pairs"), columns)


def mirrored_column(ranking: Ranking) -> list[Block]:
    """Return Table 1's Expected Ranks, beside those that Table 2 gives counted from either end."""
    printed, pairs, ours = printed_table_1(), Pairs(ranking), ranking.table
    as_printed, from_pairs = printed["expected_rank_as_printed"], _expected_ranks(pairs.mended)
    gap, mirrored_gap = ((ranks - as_printed).abs().max() for ranks in (from_pairs, pairs.mirrored))
    words = paragraphs("dutch.mirror", units=len(printed), gap=gap, mirrored_gap=mirrored_gap)
    columns = [
        text_column("Clinic", printed.index, names_row=True),
        number_column("Printed ER", as_printed, "{:.1f}".format),
        number_column("From Table 2", from_pairs, "{:.2f}".format),
        number_column("Mirrored and sorted", pairs.mirrored, "{:.2f}".format),
        number_column("Our ER", ours["expected_rank"], "{:.2f}".format),
        number_column("Printed PCER", printed["pcer_as_printed"], number),
        number_column("Our PCER", ours["pcer"], number),
    ]
    return [Prose(paragraphs=words), captioned_table(paragraphs("dutch.expected-ranks"), columns)]
