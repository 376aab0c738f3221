"""A matplotlib backend for SVG in which each text stands twice.

Its outlines look the same anywhere, so pages and PDFs show those. The text itself is hidden
beside them, and takes their place in the saved figure, where it can be edited. Writing both in
one pass saves drawing the figure again.
"""

import io
import re
from base64 import b64encode
from typing import Any, BinaryIO

import numpy as np
from matplotlib import rcParams
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from PIL import Image

DENSE_DPI = 190
_PICTURE = "picture-to-come"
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


class _MarksAsPixels(RendererAgg):
    """It passes its texts on, to be written over its picture."""

    def __init__(self, texts: _TwoTexts, dpi: float) -> None:
        super().__init__(texts.width, texts.height, dpi)
        self.texts = texts

    def draw_text(self, gc: Any, x: float, y: float, s: str, prop: Any, *a: Any, **k: Any) -> None:
        in_pixels = prop.copy()
        in_pixels.set_size(self.points_to_pixels(prop.get_size_in_points()))
        self.texts.draw_text(gc, x, y, s, in_pixels, *a, **k)

    def address(self) -> str:
        # A palette more than halves the file, and flat colours lose nothing by it.
        drawn = Image.fromarray(np.asarray(self.buffer_rgba())).convert("RGB")
        drawn = drawn.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        drawn.save(saved := io.BytesIO(), "png")
        return f"data:image/png;base64,{b64encode(saved.getvalue()).decode()}"


class FigureCanvas(FigureCanvasSVG):
    def print_svg(self, file: BinaryIO, dense: bool = False, **_: Any) -> None:  # type: ignore[override]
        """The marks of a `dense` figure are one picture, under its texts."""
        figure, text = self.figure, io.StringIO()
        dpi, figure.dpi = figure.dpi, DENSE_DPI if dense else 72
        width, height = map(int, figure.bbox.size) if dense else figure.bbox.size
        unsigned = {"Date": None, "Creator": None}
        vectors = _TwoTexts(width, height, text, image_dpi=dpi, metadata=unsigned)
        if dense:
            whole = {"width": str(width), "height": str(height), "xlink:href": _PICTURE}
            vectors.writer.element("image", attrib=whole)
            figure.draw(marks := _MarksAsPixels(vectors, DENSE_DPI))
        else:
            figure.draw(MixedModeRenderer(figure, width / 72, height / 72, dpi, vectors))  # type: ignore[arg-type]
        vectors.finalize()
        # Nobody can see a thousandth of a point, and a map has thousands of coordinates.
        content = _PATH.sub(lambda path: _FINE_DIGITS.sub("", path[0]), text.getvalue())
        file.write((content.replace(_PICTURE, marks.address(), 1) if dense else content).encode())
