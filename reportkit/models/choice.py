"""Which posterior the settings ask for. A new model of one measure is a file, and a line here."""

from reportkit import models
from reportkit.models.calibrated import Calibrated
from reportkit.models.independent import Independent
from reportkit.models.index import IndexModel
from reportkit.models.measure_model import MeasureModel
from reportkit.models.mixed import Model
from reportkit.models.posterior import Posterior


def true_levels(model: Model, published: Posterior | None = None) -> Posterior:
    """`published` is the template's own paper's: by default, each unit alone."""
    if model.settings.borrow:
        return models.Borrowed(model)  # loaded only when it is wanted
    if model.settings.smoothed:  # shrinking twice would erase real differences
        return Independent(model)
    if model.settings.method == "calibrated":
        return Calibrated(model)
    return published or Independent(model)


def true_measures(model: IndexModel) -> MeasureModel | None:
    """Where an index takes its measures' draws from. None means its own nested model."""
    return models.BorrowedMeasures(model) if model.settings.borrow else None
