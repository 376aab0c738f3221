from types import SimpleNamespace

from reportkit.data.read import read_units


def read_flat(settings, frame=None, *, periods=False):
    """A table of one measure as one object, whose `units` has the figures beside the labels."""
    table = read_units(settings, frame, periods=periods)
    (measure,) = table.measures
    units = table.units.join(measure.rows.drop(columns="unit"))
    return SimpleNamespace(**vars(measure) | vars(table) | {"units": units})
