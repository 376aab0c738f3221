"""The blocks of a scorecard: its first page, its grid, each indicator and each profile."""

from reportkit.present.about import cautions, title
from reportkit.present.audit.worked import one_unit as worked_statuses
from reportkit.present.scorecard.about import (
    checks,
    data,
    for_the_analyst,
    method,
    outlier_policy,
    reading,
    spread,
)
from reportkit.present.scorecard.overview import (
    grid,
    indicators,
    key_figures,
    luck,
    notes,
    profiles,
)
from reportkit.present.scorecard.review import (
    acting_exercise,
    borrowing_exercise,
    decisions,
    luck_exercise,
    overall_exercise,
)
from reportkit.present.scorecard.sections import each_in_detail, each_indicator, held_out
from reportkit.present.summary import finding
from reportkit.present.views.files import downloads

__all__ = [
    "acting_exercise",
    "borrowing_exercise",
    "cautions",
    "checks",
    "data",
    "decisions",
    "downloads",
    "each_in_detail",
    "each_indicator",
    "finding",
    "for_the_analyst",
    "grid",
    "held_out",
    "indicators",
    "key_figures",
    "luck",
    "luck_exercise",
    "method",
    "notes",
    "outlier_policy",
    "overall_exercise",
    "profiles",
    "reading",
    "spread",
    "title",
    "worked_statuses",
]
