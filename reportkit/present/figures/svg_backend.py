"""A figure as SVG in which each text stands twice.

Its outlines look the same anywhere, so pages and PDFs show those. The text itself is hidden
beside them, and takes their place in the saved figure, where it can be edited. Writing both in
one pass saves drawing the figure again.
"""

import io
import re
from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

DENSE_DPI = 190
_STEPS = 2**20  # across a figure, at which its axes may stand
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
        pixels = np.asarray(self.buffer_rgba()).view(np.uint32)[..., 0]
        codes, colours = pd.factorize(pixels.ravel())  # thousands, for a million pixels
        swatch = Image.frombytes("RGBA", (len(colours), 1), colours.tobytes()).convert("RGB")
        swatch = swatch.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        drawn = Image.fromarray(np.asarray(swatch).take(codes).reshape(pixels.shape))
        drawn.putpalette(swatch.getpalette() or [])
        drawn.save(saved := io.BytesIO(), "png")
        return f"data:image/png;base64,{b64encode(saved.getvalue()).decode()}"


def _drawn(figure: Figure, dense: bool) -> str:
    """Lay it out and draw it, once each. `savefig` would draw it twice, and measure it afresh."""
    text, dpi, inches = io.StringIO(), figure.dpi, figure.get_size_inches()
    width, height = map(int, inches * DENSE_DPI) if dense else inches * 72
    unsigned = {"Date": None, "Creator": None}
    vectors = _TwoTexts(width, height, text, image_dpi=dpi, metadata=unsigned)
    FigureCanvasSVG(figure).get_renderer = lambda: vectors  # type: ignore[attr-defined]
    figure.dpi = 72
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine("none")
        # The solver's last digits vary from run to run, and the SVG's ids are hashes of them.
        for axes in figure.axes:
            place, is_laid_out = axes.get_position(original=True), axes.get_in_layout()
            axes.set_position(Bbox(np.round(place.get_points() * _STEPS) / _STEPS))
            axes.set_in_layout(is_laid_out)
    if dense:
        figure.dpi = DENSE_DPI
        whole = {"width": str(width), "height": str(height), "xlink:href": _PICTURE}
        vectors.writer.element("image", attrib=whole)
        figure.draw(marks := _MarksAsPixels(vectors, DENSE_DPI))
    else:
        figure.draw(MixedModeRenderer(figure, width / 72, height / 72, dpi, vectors))  # type: ignore[arg-type]
    vectors.finalize()
    # Nobody can see a thousandth of a point, and a map has thousands of coordinates.
    content = _PATH.sub(lambda path: _FINE_DIGITS.sub("", path[0]), text.getvalue())
    return content.replace(_PICTURE, marks.address(), 1) if dense else content


def to_svg(figure: Figure, dense: bool) -> str:
    """Return the drawing. The marks of a `dense` figure are one picture, under its texts."""
    canvas, dpi, layout = figure.canvas, figure.dpi, figure.get_layout_engine()
    try:
        return _drawn(figure, dense)
    finally:
        figure.set_canvas(canvas)
        figure.set_layout_engine(layout or "none")
        figure.dpi = dpi
