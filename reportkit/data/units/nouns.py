"""What a table's own headings call its units."""

import re
from collections.abc import Mapping

from reportkit.parameters import Parameters

_NOUN = re.compile(
    r"(hospital|clinic|school|provider|centre|center|ward|practice|trust|facility|surgeon|college"
    r"|university|district|county|region|state|country|municipality|area|site|jurisdiction)"
    r"([ _]?(name|id|code|key|number))?"
)


def with_noun(settings: Parameters, columns: Mapping[str, str]) -> Parameters:
    """Unless the user chose a noun, take it from a heading such as `Hospital name`."""
    headings = (columns.get(role, "").casefold() for role in ("name", "unit"))
    found = next(filter(None, map(_NOUN.fullmatch, headings)), None)
    if found is None or "noun" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"noun": found[1]})
