"""Each number that the Dutch paper prints, beside ours."""

from dataclasses import replace
from itertools import permutations

from reportkit.papers.claims import Claim, check, compare, no_data
from reportkit.papers.dutch_ivf import (
    Pairs,
    misprinted_cycles,
    printed_table_1,
)
from reportkit.ranks.ranking import Ranking
from reportkit.text import say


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
