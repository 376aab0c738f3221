from .calibrated import Calibrated as Calibrated
from .choice import true_levels as true_levels
from .independent import Independent as Independent
from .plug_in import PlugIn as PlugIn
from .posterior import Posterior as Posterior
from .weighted_index import WeightedIndex as WeightedIndex
