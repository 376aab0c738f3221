"""What a page's script needs to bring its maps to life."""

from typing import Any

from reportkit.blocks import Figure
from reportkit.publish.document import Document

_SHARED = ("paths", "borders", "names", "units", "groups", "details")


def map_data(document: Document) -> dict[str, Any] | None:
    """Each outline or name stands once in `texts`, however many of the maps refer to it."""
    texts: dict[str, int] = {}
    maps = {}
    for figure in document.all(Figure):
        if areas := figure.areas:
            maps[figure.name] = areas.model_dump() | {
                "categories": [dict(each, ink=each.ink) for each in areas.categories],
                **{
                    name: [texts.setdefault(text, len(texts)) for text in getattr(areas, name)]
                    for name in _SHARED
                },
            }
    return {"texts": list(texts), "maps": maps} if maps else None
