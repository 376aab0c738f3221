from .atlas import atlas_of as atlas_of
from .ranking import change_map as change_map
from .ranking import group_map as group_map
from .ranking import quartile_map as quartile_map
from .ranking import status_map as status_map
from .ranking import tier_map as tier_map
from .ranking import trend_map as trend_map
