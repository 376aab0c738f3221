from .ranking import carried as carried
from .ranking import group_map as group_map
from .ranking import quartile_map as quartile_map
