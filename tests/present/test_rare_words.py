"""Sentences for tables too large, or too odd, to build in a quick test."""

from types import SimpleNamespace as Facts

import numpy as np
import pytest

from reportkit import text
from reportkit.parameters import Parameters
from reportkit.release.model import PeerLine, Period, Result, Revision, Unit
from reportkit.release.terms import Display, Terms
from tests.passage_coverage import facts_of

TERMS = Terms(Parameters(noun="ward"), Display("rate", 100, 1, "%"), [*"ABCDEFGH"], grouped=True)
PEERS = PeerLine("poverty", [], 0.2)
ROW = Result("A", 0, "2020", True, status="alert", peer_status="much better", apart=0, value=1)
CHANGE = dict.fromkeys(("change", "change_low", "change_high", "p_improved", "p_beat_trend"), 0.1)
CHANGE |= {"earlier": "2019", "later": "2020", "verdict": "withheld"}
TREND = dict.fromkeys(("trend", "trend_low", "trend_high"), 0.1) | {"per": "year", "periods": 3}
TREND |= {"first": "2018", "last": "2020", "verdict": "worsened"}
NOBODY = {"improved": [], "worsened": []}
UNSURE = [Facts(quartile=n, placed=2, sure=0, groups=[]) for n in (1, 2, 3, 4)]
COUNTED = {"alarm": 0, "alert": 0, "better": 0, "much better": 0, "as expected": 0}
POLICY = {"alert": 0.95, "alarm": 0.998, "line": "England", "periods": 1}
LEARNT = {"past": ["2015"], "unused": Facts(overlap=[], steady=["2019"], old=True)}
PEERED = [Facts(name="x", peers=PEERS), Facts(name="y", peers=PEERS._replace(explained=0.5))]


def revision(cause):
    return Revision("A", "A", "", "", "newly worse", None, None, cause)


CASES = [
    ("caution.size", "wards tend to do worse in these data. The estimates do not", {"ranked": 0}),
    ("caution.size", "they may flatter the wards", {"ranked": 0, "better": True}),
    ("caution.periods", "compares wards within each", {"expected": "proportion", "rebased": 1}),
    (
        "caution.periods",
        "only improved against the other wards",
        {"expected": "ratio", "rebased": 1},
    ),
    ("method.calibrated", "of its size and case mix, the more", {"leans_on": ["size", "risk"]}),
    ("method.calibrated", "wards of its case mix, the more", {"leans_on": ["risk"]}),
    (
        "what-it-would-take",
        "is enough for a rankability of 70%, the usual mark of a table that can reasonably be "
        "ranked. But that is far from sure",
        {"needed": Facts(estimate=1, most=None), "reasonable": 0.7, "apart": []},
    ),
    ("method.own", "a model of this notebook's own", {}),
    ("method.index", "pulled towards what its size predicts", {"sized": True}),
    ("label.outcome", "share readmitted", {"outcome": "readmitted"}),
    ("label.outcome", "infection rate", {"outcome": "infection"}),
    ("label.score", "mean stay", {"score": "mean stay"}),
    ("label.score", "mean score", {"score": "y"}),
    ("borrowing", "Each ward's estimate also depends on the figures of its", {"ranked": False}),
    ("borrowing.strength", "a little", {"limits": (0.2, 0.1, 0.3)}),
    ("borrowing.learnt", "for 2019 are left out. They are closer", LEARNT),
    ("borrowing.learnt", "no separate earlier figures for x.", LEARNT | {"without_past": ["x"]}),
    (
        "borrowing.held-out",
        "predicted worse, so there is reason to leave it out. With it the loss is 5.0% higher",
        {"clear": True, "cut": -0.05, "error": 0.01, "scored": 20},
    ),
    ("revisions.change", "newly worse, by a change of method", {"revision": revision("version")}),
    ("revisions.cause", "A setting changed", {"cause": "setting"}),
    ("revisions.cause", "The method changed", {"cause": "version"}),
    ("revisions.figure", "not shown", {"value": None}),
    ("revisions.figure", "2 adjusted; 1 crude (3 of 9)", {"value": 1, "adjusted": 2, "events": 3}),
    ("revisions.figure", "2 adjusted; 1 crude", {"value": 1, "adjusted": 2, "events": None}),
    ("revisions.figure", "1", {"value": 1, "adjusted": None, "events": None}),
    ("points.peers", "none of 9 results came out worse", {"several": True, "judged": 9}),
    ("peers.method", "One ward has too few peers", {"lonely": 1}),
    ("figure.peers", "From 20% to 50% of the variation", {"measures": PEERED}),
    ("unit-against-peers", "worse than England, and much better than its peers by poverty", {}),
    ("exercise.acting-on-it", "worst 9 add up to 4.50.", {"k": 9, "total": 4.5, "tiers": 1}),
    ("small-counts.scores", "No small-count rule", {}),
    ("figure.pairwise", "certain for almost no pair", {"clear": 0.001}),
    (
        "figure.interval-widths",
        "Ranks are least certain for small wards",
        {"middle": None, "small": 9, "large": 2, "wider": 1.2},
    ),
    ("figure.within-group", "The publisher leaves out 1,", {"official": 2, "names": "ABC"}),
    (
        "change.unit",
        "true change in the rate of Ash is put at +10.0",
        {"row": CHANGE, "name": "Ash"},
    ),
    ("change.unit", "its change could not be judged", {"row": CHANGE}),
    ("more-in-focus", "marks every ward in focus", {}),
    ("trends", "Figures go with size in 2019,", {"periods": ["2019"]}),
    ("trends", "higher scores tend to do better", {"leans_on": "risk", "scored": 1, "riskier": 1}),
    ("trends", "higher scores tend to do worse", {"leans_on": "risk", "scored": True}),
    ("trends", "the outcome tend to do better", {"leans_on": "risk", "riskier": True}),
    ("trends", "the outcome tend to do worse", {"leans_on": "risk"}),
    ("case-mix", "for case mix (age), but whatever", {"columns": "age"}),
    ("key-figures.index", "with data wherever they apply", {"exempt": True, "measures": 2}),
    ("points.certain", "None of the 8 wards can be placed", {}),
    ("figure.map", "The quarter is uncertain for every ward", {"parts": UNSURE, "mapped": 8}),
    ("figure.tier-map", "do not part the wards into tiers", {"tiers": 1, "counts": [8]}),
    (
        "figure.tier-map",
        "lie in 1 of the 2 tiers",
        {"tiers": 2, "counts": [8, 0], "within": "East"},
    ),
    ("figure.change-map", "each ward's change from 2019", {"named": NOBODY, "earlier": "2019"}),
    ("map.changes", "There is no estimate.", {"changes": [None]}),
    (
        "policy.statement",
        "cannot allow for the usual",
        POLICY | {"overdispersion": 1, "smoothed": 1},
    ),
    ("policy.statement", "follow a convention", POLICY | {"conventional": True}),
    ("policy.statement", "2 earlier periods could not be judged", POLICY | {"unlined": 2}),
    ("policy.who-is-out", "outliers.csv name all 2", {"alarms": [0], "alerts": [1]}),
    ("scorecard.title", "Falls by ward", {"subject": "falls"}),
    ("scorecard.headline", "No result could be judged against England", {}),
    ("table.grid", "Key: “!” worse; “+” better.", {"marks": {"alert": "!", "better": "+"}}),
    ("table.grid-excerpt", "with a better or worse result", {"shown": "abcd"}),
    ("table.grid-excerpt", "Only the first 5 are printed", {"shown": "ab", "rows": 9, "most": 5}),
    ("table.league-excerpt", "ranks.csv has them all, as does the web page", {"on_page": True}),
    ("table.league-excerpt", "and any in focus. ranks.csv has them all.", {}),
    ("scorecard.profiles", "the first 2 of the 3 wards in focus", {"drawn": 2, "wanted": 3}),
    ("focus.group", "no result that could be judged", {"statuses": COUNTED, "trends": None}),
    ("focus.note", "formerly called Elm.", {"unit": Unit("A", "A", "A", formerly="Elm")}),
    ("focus.sheet-results", "Places A place is among all wards", {"places": True}),
    (
        "contenders",
        "Wards A and B are the likeliest to be truly the best, with a chance of 40% each",
        {"side": "top", "highest": 0.4, "supported": True, "likeliest": [0, 1]},
    ),
    (
        "table.chances-and-sets",
        "the best, and those in focus",
        {"only": 5, "side": "top", "focus": 1},
    ),
    ("table.chances-and-sets", "The 5 wards likeliest to be the worst", {"only": 5}),
    ("sets-made", "Holm's correction stands in for stepdown, which", {"by": "holm"}),
    ("sets-made", "units, Bonferroni intervals stand in", {"by": "bonferroni"}),
    ("sets-made", "exact Bonferroni intervals stand in", {"by": "exact-bonferroni"}),
    ("table.ranks-by-period", "Earlier periods are in", {"periods": ["2020"], "cut_short": True}),
    ("roster", "They are listed in roster.csv.", {"unlisted": True}),
    (
        "official-ranks",
        "leaves 2 wards unranked. Of the 5 official ranks in",
        {"unranked": 2, "alike": 5},
    ),
    ("surveys", "behave like direct estimates", {}),
    ("table.in-detail", "for every ward in focus", {}),
    ("trend.units", "That is a clear worsening.", {"rows": [TREND]}),
    ("method.trend", "so only 2018 and 2020 are used", {"used": ["2018", "2020"], "step": "year"}),
    ("method.trend", "which flattens their trends", {"smoothed": True, "step": "year"}),
    ("figure.rates-over-time", "Hidden counts keep every trend", {"unjudged": 9, "shown": 4}),
    ("unit-parts", "rests on no data of its own", {"row": ROW._replace(imputed=True)}),
    (
        "unit-place",
        "placed 2nd of 8, though that very place is unlikely",
        {"row": ROW._replace(rank=2, rank_low=3, rank_high=5, units_ranked=8)},
    ),
    ("table.notes", "3 more notes are not listed here", {"left_out": 3}),
    (
        "read.ages_lacking",
        "no population for ages 5",
        {"standard": Facts(labels="45"), "lacking": [0, 1]},
    ),
    (
        "uk.note.place",
        "puts it equal 2nd from the top. The league",
        {"tied": 1, "by_rate": 2, "rank": 2},
    ),
    ("uk.note.place", "by expected rank, and has it 3rd", {"by_rate": 2, "rank": 3}),
]
USUAL = {"units": 8, "line": "England", "peers": PEERS, "row": ROW, "show": str, "size": 9}
USUAL |= {"measure": Facts(peers=PEERS), "period": Period("2020", 0.1), "parts": [("x", ROW)]}
USUAL |= {"unranked": {}, "leans_on": [], "names": [], "lead": "", "mapped": 8}


@pytest.mark.parametrize(("passage", "expected", "facts"), CASES, ids=[case[0] for case in CASES])
def test_it_says(passage, expected, facts):
    """A fact that is not given is a zero."""
    needed = facts_of(passage) - TERMS.shared.keys() - text._environment().globals.keys()
    given = {name: USUAL.get(name, np.int64(0)) for name in needed} | facts
    assert expected in " ".join(TERMS.paragraphs(passage, **given))
