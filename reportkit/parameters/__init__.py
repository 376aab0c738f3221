"""What a template can be told: the schema, its validation, and report files."""

from reportkit.parameters.fields import Names, files_named, map_files
from reportkit.parameters.schema import (
    EXPECTED_RANK,
    MAX_DRAWS,
    ONE_MEASURE,
    QUARTILE_CERTAINTY,
    RANK_CHANGE,
    RANK_INTERVALS,
    SCORECARD,
    TEMPLATE_NAMES,
    Covariate,
    Measure,
    Parameters,
    Roles,
    Source,
    names_for,
)
from reportkit.parameters.validation import indicator_settings, require_filled, validate

__all__ = [
    "EXPECTED_RANK",
    "MAX_DRAWS",
    "ONE_MEASURE",
    "QUARTILE_CERTAINTY",
    "RANK_CHANGE",
    "RANK_INTERVALS",
    "SCORECARD",
    "TEMPLATE_NAMES",
    "Covariate",
    "Measure",
    "Names",
    "Parameters",
    "Roles",
    "Source",
    "files_named",
    "indicator_settings",
    "map_files",
    "names_for",
    "require_filled",
    "validate",
]
