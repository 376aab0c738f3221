"""The intermediate results of a report on change."""

import numpy as np

from reportkit import text
from reportkit.blocks import Block, Prose, Table
from reportkit.likelihoods.panel import Panel
from reportkit.present import about
from reportkit.present.audit.steps import FAMILIES, by_unit
from reportkit.present.change_terms import change_terms
from reportkit.present.tables.columns import (
    captioned_table,
    facts_table,
    number_column,
    row_columns,
    text_column,
    with_interval,
)
from reportkit.ranks.change.naive import Luck, Naive
from reportkit.ranks.change.result import REAL, own_z
from reportkit.ranks.change.roster import possible_successors
from reportkit.ranks.change.standings import Standings
from reportkit.stats.change import ChangeModel
from reportkit.text.words import chance, number, significant


def lining_up(panel: Panel) -> list[Block]:
    evidence, terms = panel.evidence, change_terms(panel)
    steps = terms.paragraphs(
        "audit.lining-up",
        family=FAMILIES[evidence.family],
        scale=evidence.scale.name,
        compared=panel.compared,
        units=panel.paired.shape[1],
        small_counts=about.small_counts(evidence),
        dependence=about.dependence(evidence),
    )
    blocks: list[Block] = [Prose(paragraphs=steps, style="list")]
    if len(pairs := possible_successors(panel)):
        columns = row_columns(["Left", "Joined later"], pairs.to_numpy().tolist())
        blocks.append(captioned_table(terms.paragraphs("audit.successors"), columns))
    return blocks


def fits(standings: Standings) -> Table:
    models = standings.models.values()
    columns = [
        text_column("Period", standings.models, names_row=True),
        number_column("Mean level μ", [m.centre for m in models], significant),
        number_column("τ²", [m.variance for m in models], significant),
        number_column("Median s²", [m.noise for m in models], significant),
        number_column("Rankability ρ", [m.rankability for m in models], lambda x: number(x, 3)),
        number_column("Iterations", [m.fit.iterations for m in models], number),
    ]
    return captioned_table(text.paragraphs("audit.fits"), columns)


def own_changes(naive: Naive) -> Table:
    table, terms = naive.table, change_terms(naive.panel)
    names = ["observed_earlier", "observed_later", "observed_change", "observed_change_se"]
    labels = [*naive.panel.compared, "Difference d", "Its error"]
    values = dict(zip(labels, table[names].to_numpy().T * terms.display.multiplier, strict=True))
    values["z"] = table["observed_change"] / table["observed_change_se"]
    return by_unit(terms, terms.say("audit.own-changes", scale="report's"), values)


def change_model(naive: Naive, model: ChangeModel | None) -> list[Block]:
    terms = change_terms(naive.panel)
    if model is None:
        why = terms.paragraphs("audit.no-change-model", smoothed=terms.settings.smoothed)
        return [Prose(paragraphs=why)]
    population, own = model.population, naive.pair.own_change
    spread = population.sd[population.at([0.5, 0.025, 0.975])]
    facts = {
        "Mean of true changes": significant(float(population.weight @ population.mean)),
        "SD of true changes: median (95% interval)": with_interval(significant, *spread),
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
    caption = terms.say("audit.own-changes", scale=naive.panel.evidence.scale.name)
    return [facts_table(terms.say("audit.true-changes"), facts), by_unit(terms, caption, values)]


def scatter(luck: Luck | None) -> Block:
    if luck is None:
        return Prose(paragraphs=text.paragraphs("change.no-raw-table"))
    facts = {
        "Simulations": number(luck.replicates),
        "Q in these data": number(float(luck.seen.scatter), 1),
        "Average Q in the simulations": number(luck.simulated.scatter.mean(), 1),
        "p: the share with Q at least as large": significant(luck.p_value, 2),
    }
    caption, *notes = text.paragraphs("audit.scatter", real=REAL)
    return facts_table(caption, facts, notes)
