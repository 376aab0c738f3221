"""What a lesson adds to a report's blocks: answers that fold away, and sliders."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets

from reportkit.analyst import LIVE
from reportkit.blocks import Block, Prose


def answer(*sentences: str) -> Prose:
    return Prose(is_answer=True, paragraphs=list(sentences))


def slider(label: str, stops: Sequence[float], start: float) -> ipywidgets.SelectionSlider:
    return ipywidgets.SelectionSlider(
        description=label,
        options=[(f"{stop:,g}", stop) for stop in stops],
        value=start,
        continuous_update=False,
        style={"description_width": "13em"},
        layout={"width": "36em", "max_width": "100%"},
    )


class Explorer:
    """Sliders over a block that is drawn again as they move.

    The block goes into an HTML widget, since an Output widget can stall a headless run. Where
    there are no widgets, as in an exported page, the block shows at the sliders' first values.
    """

    def __init__(self, draw: Callable[..., Block], **sliders: ipywidgets.SelectionSlider) -> None:
        self.draw, self.sliders, self.picture = draw, sliders, ipywidgets.HTML()
        self.box = ipywidgets.VBox([*sliders.values(), self.picture])
        for control in sliders.values():
            control.observe(self._redraw, "value")
        self._redraw()

    def _redraw(self, _: object = None) -> None:
        self.block = self.draw(**{name: control.value for name, control in self.sliders.items()})
        self.picture.value = self.block.preview()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.box._repr_mimebundle_(**options) | self.block._repr_mimebundle_(), {LIVE: True}
