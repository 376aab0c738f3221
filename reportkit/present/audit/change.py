"""The intermediate results of a report on change."""

from typing import Any

import numpy as np

from reportkit.blocks import Block, Prose, Table
from reportkit.present import about
from reportkit.present.about import dependence
from reportkit.present.audit.steps import FAMILIES, by_unit, plain
from reportkit.present.change_terms import biggest_mover, change_terms, focus_positions
from reportkit.present.tables.columns import facts_table, number_column, text_column
from reportkit.ranks.change.naive import Luck, Naive
from reportkit.ranks.change.periods import Panel, Standings
from reportkit.ranks.change.result import REAL, RankChange, own_z
from reportkit.ranks.change.roster import possible_successors
from reportkit.stats.change import ChangeModel
from reportkit.text.words import capital, chance, number, places, significant


def lining_up(panel: Panel) -> list[Block]:
    evidence, terms = panel.evidence, change_terms(panel)
    steps = [
        f"The model is {FAMILIES[evidence.family]}, on the {evidence.scale.name} "
        "scale, in every period.",
        "The periods compared are {} and {}.".format(*panel.compared)
        + f" {capital(terms.noun.count(panel.paired.shape[1]))} are ranked in both.",
        about.small_counts(evidence),
        dependence(evidence),
    ]
    blocks: list[Block] = [Prose(paragraphs=[step for step in steps if step], style="list")]
    if len(pairs := possible_successors(panel)):
        blocks.append(
            Table(
                caption=f"Ids with similar names, which may be one {terms.noun.one}",
                columns=[
                    text_column("Left", pairs["left"], names_row=True),
                    text_column("Joined later", pairs["joined"]),
                ],
                notes=["They are kept apart. To join a pair, give it in the rename parameter."],
            )
        )
    return blocks


def fits(standings: Standings) -> Table:
    models = standings.models.values()
    return Table(
        caption="Each period's maximum-likelihood fit",
        columns=[
            text_column("Period", standings.models, names_row=True),
            number_column("Mean level μ", [m.centre for m in models], significant),
            number_column("τ²", [m.variance for m in models], significant),
            number_column("Median s²", [m.noise for m in models], significant),
            number_column("Rankability ρ", [m.rankability for m in models], lambda x: number(x, 3)),
            number_column("Iterations", [m.fit.iterations for m in models], number),
        ],
    )


def own_changes(naive: Naive) -> Table:
    table, multiplier = naive.table, change_terms(naive.panel).display.multiplier
    values = {
        naive.panel.compared[0]: table["observed_earlier"] * multiplier,
        naive.panel.compared[1]: table["observed_later"] * multiplier,
        "Difference d": table["observed_change"] * multiplier,
        "Its error": table["observed_change_se"] * multiplier,
        "z": table["observed_change"] / table["observed_change_se"],
    }
    return by_unit(change_terms(naive.panel), "Own changes, on the report's scale", values)


def change_model(naive: Naive, model: ChangeModel | None) -> list[Block]:
    if model is None:
        why = (
            "the estimates are smoothed already"
            if naive.panel.settings.smoothed
            else "method is published"
        )
        return [Prose(paragraphs=[f"No such model is fitted here, because {why}."])]
    population, own = model.population, naive.pair.own_change
    low, median, high = map(significant, population.sd[population.at([0.025, 0.5, 0.975])])
    facts = {
        "Mean of true changes": significant(float(population.weight @ population.mean)),
        "SD of true changes: median (95% interval)": f"{median} ({low} to {high})",
        "Median error of an own change": significant(float(np.sqrt(np.median(own.variance)))),
        **{f"Weight on “{form}”": chance(weight) for form, weight in population.forms.items()},
    }
    if model.shared_sd:
        facts["Error that the case-mix coefficients add to all"] = significant(model.shared_sd)
    values = {
        "Own change": np.where(naive.shown, own.mean, np.nan),
        "Its error": np.where(naive.shown, own.variance**0.5, np.nan),
        "Own evidence r": own_z(naive, model),
    }
    scale = naive.panel.evidence.scale.name
    return [
        facts_table("The distribution of true changes", facts),
        by_unit(change_terms(naive.panel), f"Own changes on the {scale} scale", values),
    ]


def scatter(luck: Luck | None) -> Block:
    if luck is None:
        return Prose(paragraphs=["Too few figures can be shown to make a naive table."])
    facts = {
        "Simulations": number(luck.replicates),
        "Q in these data": number(float(luck.seen.scatter), 1),
        "Average Q in the simulations": number(luck.simulated.scatter.mean(), 1),
        "p: the share with Q at least as large": significant(luck.p_value, 2),
    }
    note = (
        f"The report speaks of real differences in change only if p is under {REAL}, or if a "
        "unit clearly left the trend."
    )
    return facts_table("Did all follow one trend?", facts, [note])


def example_unit(result: RankChange) -> int:
    """The first in focus, or else the one that moved furthest."""
    return int(next(iter(focus_positions(result)), biggest_mover(result)))


def one_change(result: RankChange) -> Table:
    """One unit followed through the whole calculation, with its own numbers."""
    terms, unit = change_terms(result.panel), example_unit(result)
    row, display, steps = result.changes.iloc[unit], terms.display, {}
    for period, side in zip(result.panel.compared, ("earlier", "later"), strict=True):
        ranked = result.standings.of(period).set_index("unit").loc[row["unit"]]
        steps[f"{period}: from the file"] = _as_given(ranked, row[f"observed_{side}"], result)
        steps[f"{period}: rank, and its interval"] = (
            f"{ranked['rank']:,} of {ranked['units_ranked']:,} "
            f"({places(ranked['rank_low'], ranked['rank_high'])})"
        )
    if result.naive.shown[unit]:
        steps |= _own_steps(result, unit)
    steps["True change, and its interval"] = (
        f"{display.signed(row['change'])}{display.change_units} "
        f"({display.signed_span(row['change_low'], row['change_high'])})"
    )
    steps["Chance that it improved"] = f"{chance(row['p_improved'])}, so {row['verdict']}"
    steps["Chance that it beat the median change"] = chance(row["p_beat_trend"])
    low, middle, high = (number(row[f"places_gained{end}"]) for end in ("_low", "", "_high"))
    steps["True places gained: median and interval"] = f"{middle} ({low} to {high})"
    return facts_table(f"{terms.opening([unit])}, from the file to its change", steps)


def _as_given(ranked: Any, figure: float, result: RankChange) -> str:
    terms = change_terms(result.panel)
    if np.isnan(figure):
        return terms.hidden
    counts = ranked.filter(["events", "trials", "exposure", "expected"]).dropna()
    given = "".join(f"{name} {plain(value)}; " for name, value in counts.items())
    kind = "adjusted" if result.panel.evidence.adjusted else "figure"
    return f"{given}{kind} {terms.display.text(figure)}"


def _own_steps(result: RankChange, unit: int) -> dict[str, str]:
    row, naive, model = result.changes.iloc[unit], result.naive, result.model
    times = change_terms(result.panel).display.multiplier
    first, second = (times * side.variance[unit] ** 0.5 for side in (naive.earlier, naive.later))
    steps = {
        "Difference d": significant(times * row["observed_change"]),
        "Its error": f"√({significant(first)}² + {significant(second)}²) = "
        f"{significant(times * row['observed_change_se'])}",
        "Taken alone, z": f"{number(row['observed_change'] / row['observed_change_se'], 2)}, "
        f"{'' if row['significant'] else 'not '}significant",
    }
    if naive.rankable:
        steps["Apparent places gained, among those compared"] = (
            f"{row['observed_rank_earlier']:,} − {row['observed_rank_later']:,} = "
            f"{number(row['observed_places_gained'])}"
        )
    if model:
        scale, own = result.panel.evidence.scale.name, naive.pair.own_change
        thirds = ", ".join(map(chance, model.evidence.level_chances[unit]))
        steps |= {
            f"Own change on the {scale} scale": significant(own.mean[unit]),
            "Own evidence r, positive for better": number(own_z(naive, model)[unit], 2),
            "Chance of a low, a middle and a high level": thirds,
            "Size": ("small", "middling", "large")[model.evidence.size_class[unit]],
        }
    return steps
