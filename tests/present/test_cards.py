"""Each unit's sentence and card, in every template."""

import re

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit.blocks import Cards, Dataset, Prose, Table
from reportkit.present import downloads, tables
from reportkit.present.views.build import release_of
from reportkit.present.views.cards import cards
from reportkit.steps import apply_policy
from reportkit.text.words import ordinal, places

pytestmark = pytest.mark.publish_only
ROLES = {"unit": "id", "name": "ward", "note": "said", "draws": 300, "noun": "ward"}
COUNTS = {"events": "falls", "trials": "beds", "better": "lower"}
NAMES = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak", "Pine", "Yew"]


def wards(small=3, year=2020):
    falls = [small, *np.linspace(20, 110, 8).astype(int) + year % 7, None]
    frame = pd.DataFrame({"id": [f"W{n}" for n in range(10)], "ward": NAMES, "falls": falls})
    said = [f"All {small} were minor", "Rebuilt in 2019", *[""] * 7, "No return"]
    return frame.assign(beds=400, site=["North", "South"] * 5, said=said, year=year)


def years(small=3):
    earlier = wards(small, 2019).replace({"Oak": "Old Oak"})
    return pd.concat([earlier[earlier["ward"] != "Elm"], wards(small).query("ward != 'Fir'")])


def report(template, small=3, **more):
    given = ROLES | {"group": "site", "suppress_below": 6} | more
    if template == "quartile-certainty":
        frame = wards(small).assign(sores=[30, 40, None, *range(50, 110, 10), None])
        measures = {"falls": COUNTS, "sores": COUNTS | {"events": "sores"}}
        result = reportkit.rank_composite(frame, measures=measures, **given)
    elif template == "rank-change":
        result = reportkit.rank_change(years(small), period="year", **given | COUNTS)
    elif template == "rank-intervals":
        result = reportkit.rank(years(small), period="year", **given | COUNTS)
    else:
        result = reportkit.rank(wards(small), template, **given | COUNTS)
    return [tables.league(result), *tables.notes(result), *downloads(result)]


def saved(blocks, name):
    return pd.DataFrame(
        next(b for b in blocks if isinstance(b, Dataset) and b.name == name).columns
    )


def card(blocks, name):
    cards = next(block for block in blocks if isinstance(block, Cards))
    at = cards.names.index(name)
    facts = {fact.label: fact.cells[at] for fact in cards.facts if at < len(fact.cells)}
    rows = [
        [column.cells[row] for column in table.columns]
        for table in cards.tables
        for row, unit in enumerate(table.units)
        if unit == cards.units[at]
    ]
    return cards.sentences[at], cards.notes[at], facts, rows


@pytest.mark.parametrize(
    "template", ["expected-rank", "rank-intervals", "quartile-certainty", "rank-change"]
)
def test_cards_and_sentences_agree_with_the_ranks_and_give_no_count_away(template):
    blocks = report(template)
    ranks = saved(blocks, "ranks").drop_duplicates("unit", keep="last").set_index("name")
    sentences = saved(blocks, "sentences")
    assert list(sentences) == ["unit", "name", "sentence"]
    assert sorted(sentences["unit"]) == sorted(ranks["unit"])
    for name, said in zip(sentences["name"], sentences["sentence"], strict=True):
        row, (sentence, note, facts, _) = ranks.loc[name], card(blocks, name)
        assert said.startswith(sentence) and name in sentence.split(". ")[0] and note == row["note"]
        place = re.search(r"It is placed[^.]*", sentence)[0]
        assert all(ordinal(row[end]) in place for end in ("rank", "rank_low", "rank_high"))
        assert facts["Place (could be)"].startswith(f"{row['rank']} of ")
        assert re.search(rf"in {row['group']} it is {ordinal(row['group_rank'])}, \w+", said)
        assert ("has a note" in said) == bool(note)
    in_full = sentences.set_index("name")["sentence"]
    assert "withheld" in in_full["Ash"]
    cards = next(block for block in blocks if isinstance(block, Cards))
    assert cards.left_out == 1 + (template == "rank-intervals")
    assert cards.groups[cards.names.index("Yew")] == "South"
    assert card(blocks, "Birch")[1] == "Rebuilt in 2019"
    league = next(b for b in blocks if isinstance(b, Table) and any(c.bars for c in b.columns))
    assert league.columns[0].cells[league.units.index("W1")] == "Birch (see note)"
    assert any(isinstance(b, Table) and "Rebuilt in 2019" in b.columns[-1].cells for b in blocks)
    assert blocks == report(template, small=5)

    if template == "quartile-certainty":
        assert "filled in" in in_full["Cedar"]
        measures = [row[1].partition(";")[0] for row in card(blocks, "Cedar")[3]]
        assert sorted(measures) == ["8.8", "missing"]
        assert card(blocks, "Ash")[3][0][1].startswith("withheld")
        assert "pulls it down most" in card(blocks, "Oak")[0]
        score = card(blocks, "Oak")[2]["Score"]
        assert score.startswith(f"{ranks['estimate']['Oak']:.2f} (".replace("-", "−"))
    else:
        assert "no adjustment for case mix" in in_full["Oak"]
        assert card(blocks, "Yew")[:2] == (
            "Yew is not in the table. The reason: the source has no usable figure for it.",
            card(blocks, "Ash")[1],  # held back, as the note of a row that may be small
        )
    if template in ("rank-intervals", "rank-change"):
        history = [(row[0], row[1].split()[0]) for row in card(blocks, "Birch")[3]]
        assert history == [("2019", "5.8"), ("2020", "6.0")]
    if template == "rank-change":
        assert "From 2019 to 2020, the true change" in in_full["Birch"]
        assert "too few periods for a change to be judged. In 2019" in card(blocks, "Fir")[0]
        assert cards.formerly[cards.names.index("Oak")] == "Old Oak"


def test_without_ranks_a_card_gives_the_status_in_each_period_and_no_place():
    frame = years()
    frame.loc[frame["ward"] == "Cedar", ["falls", "beds"]] = 1, 4
    given = ROLES | COUNTS | {"group": "site", "show_ranks": False, "suppress_below": 6}
    ranking = reportkit.rank(frame, period="year", **given)
    blocks = downloads(ranking, outliers=apply_policy(ranking.flags()))
    sentence, _, facts, history = card(blocks, "Pine")
    assert [facts["Result"], *(row[-1] for row in history)] == ["much worse"] * 3
    assert not re.search(r"rank|placed|tier|quarter", f"{sentence} {facts}", re.IGNORECASE)
    in_full = saved(blocks, "sentences").set_index("name")["sentence"]
    assert "none of its own data were used" in in_full["Cedar"]
    assert card(blocks, "Yew")[0].startswith("Yew is not compared with the others.")


def test_a_withheld_count_is_said_to_hide_something_only_if_its_range_does_not_settle_it():
    frame = wards()
    frame.loc[frame["ward"] == "Cedar", ["falls", "beds"]] = 2, 14
    given = ROLES | COUNTS | {"suppress_below": 6}
    ranking = reportkit.rank(frame, **given)
    blocks = downloads(ranking, ranking.flags().table[["flag"]])
    flags = saved(blocks, "ranks").set_index("name")["flag"]
    assert flags[["Ash", "Cedar"]].tolist() == ["better", "withheld"]
    hides = ["may be better or worse" in card(blocks, name)[0] for name in ("Ash", "Cedar")]
    assert hides == [False, True]


def test_a_borrowed_rank_stands_beside_the_unit_s_own_and_an_adjusted_figure_is_not_called_crude():
    roles = {"events": "falls", "expected": "due", "better": "lower", "borrow": "years"}
    frame = years().assign(due=60, falls=lambda f: f["falls"] + np.resize([9, -2, 0, 14], len(f)))
    blocks = downloads(reportkit.rank(frame, period="year", **ROLES | roles))
    row = saved(blocks, "ranks").set_index("name").loc["Oak"]
    sentence = saved(blocks, "sentences").set_index("name")["sentence"]["Oak"]
    span = places(row["rank_alone_low"], row["rank_alone_high"])
    assert f"it would be placed {ordinal(row['rank_alone'])} ({span})" in sentence
    assert "no adjustment" not in sentence


def test_where_the_data_support_no_ranking_no_sentence_gives_a_place(blocks_of):
    frame = wards().assign(falls=[40, 41] * 5)
    blocks = blocks_of("expected-rank", frame, draw=False, focus="Oak", **ROLES | COUNTS)
    sentences = saved(blocks, "sentences").set_index("name")["sentence"]
    assert sentences.str.contains("These data cannot put the wards in order").all()
    assert not sentences.str.contains("placed").any()
    assert any(isinstance(b, Prose) and sentences["Oak"] in b.paragraphs for b in blocks)


def test_a_scorecard_s_card_names_the_indicators_that_improved_and_worsened():
    ways = {"Up": (-1, -1), "Down": (1, 1), "Mixed": (-1, 1), "Still": (0, 0)}
    rows = [
        {"id": unit, "what": what, "year": 2020 + step, "y": 300 + 80 * way * step, "n": 2000}
        for unit, both in ways.items()
        for what, way in zip(("Falls", "Sores"), both, strict=True)
        for step in range(3)
    ]
    roles = {"unit": "id", "indicator": "what", "period": "year", "events": "y", "trials": "n"}
    card = reportkit.scorecard(pd.DataFrame(rows), better="lower", draws=200, **roles)
    shown = cards(release_of(card, None))
    said = dict(zip(shown.units, shown.sentences, strict=True))
    assert "improved on “Falls” and “Sores”, and clearly worsened on none" in said["Up"]
    assert "worsened on “Falls” and “Sores”, and clearly improved on none" in said["Down"]
    assert "improved on “Falls”, and clearly worsened on “Sores”" in said["Mixed"]
    assert "no clear change on any indicator" in said["Still"]
