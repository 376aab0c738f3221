"""A matplotlib backend for SVG in which each text stands twice.

Its outlines look the same anywhere, so pages and PDFs show those. The text itself is hidden
beside them, and takes their place in the saved figure, where it can be edited. Writing both in
one pass saves drawing the figure again.
"""

import io
import re
from typing import Any, BinaryIO

from matplotlib import rcParams
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG

_GROUPS = {"path": {"class": "as-outlines"}, "none": {"class": "as-text", "display": "none"}}
_PATH, _FINE_DIGITS = re.compile(r'<path d="[^"]*"'), re.compile(r"(?<=\.\d\d)\d+| (?=\n)")


class _TwoTexts(RendererSVG):
    def draw_text(self, *text: Any, **options: Any) -> None:
        usual = rcParams["svg.fonttype"]
        for kind, group in _GROUPS.items():
            rcParams["svg.fonttype"] = kind
            self.writer.start("g", group)
            super().draw_text(*text, **options)
            self.writer.end("g")
        rcParams["svg.fonttype"] = usual


class FigureCanvas(FigureCanvasSVG):
    def print_svg(self, file: BinaryIO, **_: Any) -> None:  # type: ignore[override]
        figure, text = self.figure, io.StringIO()
        dpi, figure.dpi = figure.dpi, 72
        width, height = figure.get_size_inches()
        unsigned = {"Date": None, "Creator": None}
        vectors = _TwoTexts(width * 72, height * 72, text, image_dpi=dpi, metadata=unsigned)
        renderer = MixedModeRenderer(figure, width, height, dpi, vectors)
        figure.draw(renderer)  # type: ignore[arg-type]
        renderer.finalize()
        # Nobody can see a thousandth of a point, and a map has thousands of coordinates.
        file.write(_PATH.sub(lambda path: _FINE_DIGITS.sub("", path[0]), text.getvalue()).encode())
