"""Which posterior the settings ask for. A new model of one measure is a file, and a line here."""

from reportkit.models.calibrated import Calibrated
from reportkit.models.independent import Independent
from reportkit.models.mixed import Model
from reportkit.models.posterior import Posterior


def true_levels(model: Model, published: Posterior | None = None) -> Posterior:
    """`published` is the template's own paper's: by default, each unit alone."""
    if model.settings.smoothed:  # shrinking twice would erase real differences
        return Independent(model)
    if model.settings.method == "calibrated":
        return Calibrated(model)
    return published or Independent(model)
