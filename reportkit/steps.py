"""The steps of the methods, for a template to call. docs/templates.md describes each."""

from reportkit.analyst import tell_analyst
from reportkit.data.composite.read import read_composite
from reportkit.data.indicators import read_indicators
from reportkit.data.read import read_units
from reportkit.likelihoods.indicator import prepare_indicators
from reportkit.likelihoods.panel import latest_period, line_up
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.models.index import fit_index
from reportkit.models.mixed import fit_model
from reportkit.models.one_measure import true_levels, true_measures
from reportkit.notebook.session import from_notebook
from reportkit.present.terms import target_of
from reportkit.ranks.change.naive import compare_naively, play_of_chance
from reportkit.ranks.change.result import RankChange, draw_changes, model_change
from reportkit.ranks.change.standings import rank_periods
from reportkit.ranks.change.trends import fit_trends
from reportkit.ranks.flags import flag_outliers
from reportkit.ranks.index import rank_index, rank_without_covariates
from reportkit.ranks.policy import apply_policy
from reportkit.ranks.ranking import by_other_method, rank_units
from reportkit.ranks.scorecard import Scorecard
from reportkit.ranks.sets import guaranteed_sets

__all__ = [
    "RankChange",
    "Scorecard",
    "apply_policy",
    "by_other_method",
    "compare_naively",
    "draw_changes",
    "fit_index",
    "fit_model",
    "fit_trends",
    "flag_outliers",
    "from_notebook",
    "guaranteed_sets",
    "latest_period",
    "line_up",
    "model_change",
    "play_of_chance",
    "prepare_indicators",
    "rank_index",
    "rank_periods",
    "rank_units",
    "rank_without_covariates",
    "read_composite",
    "read_indicators",
    "read_units",
    "target_of",
    "tell_analyst",
    "true_levels",
    "true_measures",
    "weigh_evidence",
]
