"""The one look of every figure, and the wrapper that gives each its words and data.

Figures are drawn with matplotlib itself. Seaborn has no mark for an interval that is already worked
out, and importing it brings in scipy.stats, which adds about 0.6 s to a report. Only a lesson uses
it.
"""

import base64
import textwrap
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, cast
from unicodedata import east_asian_width

import matplotlib.style
import pandas as pd
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text
from matplotlib.ticker import Formatter, ScalarFormatter, StrMethodFormatter

from reportkit.blocks import Figure
from reportkit.bundled import FONTS
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.present.figures.svg_backend import to_svg
from reportkit.present.tables.columns import plain_columns
from reportkit.release.terms import Terms
from reportkit.text.language import ENGLISH, spoken
from reportkit.text.words import (
    localised,
)

NAVY, TEAL, PLUM, ORANGE = "#12436D", "#28A197", "#801650", "#F46A25"
CONTEXT, RULE, GRID, INK = "#BFBFBF", "#6B6B6B", "#E6E6E6", "#222222"
WIDTH = 6.5
NARROW = 3.3  # inches: across a phone, its smallest type is then 10 pixels
MAX_HEIGHT = 8.0  # inches that fit on a page with a caption
FAMILIES = ["Reportkit Sans", "DejaVu Sans"]

for _file in sorted(FONTS.glob("ReportkitSans-*.ttf")):
    font_manager.fontManager.addfont(_file)

STYLE: dict[Any, Any] = {
    "font.family": FAMILIES,
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-7, 9),
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.hashsalt": "reportkit",  # the same figure gives the same bytes
}

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Run a drawing function in our style, and leave the user's own settings alone."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.style.context(["default", STYLE]):
            return draw(*args, **kwargs)

    return in_style


def also_narrow(draw: Callable[[S, float], R]) -> Callable[[S], R]:
    """Draw a figure at the width of a page, and again at that of a phone."""

    @wraps(draw)
    def both(subject: S) -> Any:
        if not isinstance(figure := draw(subject, WIDTH), Figure):
            return figure
        return figure.model_copy(update={"narrow": cast(Figure, draw(subject, NARROW)).image})

    return styled(both)


def canvas(height: float, width: float = WIDTH, **grid: Any) -> tuple[Canvas, Any]:
    """A figure and its axes. Only a page limits its height. `grid` goes to `subplots`."""
    size = width, min(height, MAX_HEIGHT) if width == WIDTH else height
    figure = Canvas(figsize=size, layout="constrained")
    FigureCanvasAgg(figure)
    return figure, figure.subplots(**grid)


def finish(
    figure: Canvas,
    settings: Parameters,
    *,
    name: str,
    headline: str,
    subtitle: str,
    description: str,
    data: pd.DataFrame,
    dense: bool = False,
) -> Figure:
    """Wrap a drawing. A `dense` one has its thousands of marks as pixels, which is quicker."""
    if settings.notice:
        _stamp(figure, settings.notice)
    for axis in figure.findobj(Axis) if spoken() != ENGLISH else ():
        if isinstance(usual := axis.get_major_formatter(), ScalarFormatter | StrMethodFormatter):
            axis.set_major_formatter(_Localised(usual))
    for text in figure.findobj(Text):
        _cover_scripts(text)
        _keep_dollars(text)
    width, height = figure.get_size_inches()
    return Figure(
        name=name,
        headline=headline,
        subtitle=subtitle,
        description=description,
        source=settings.source or "",
        format="svg",
        image=base64.b64encode(to_svg(figure, dense).encode()).decode(),
        width=width,
        height=height,
        data=plain_columns(data),
        stamped=settings.notice,
    )


def captioned(
    terms: Terms, name: str, figure: Canvas, data: pd.DataFrame, dense: bool = False, **facts: Any
) -> Figure:
    """`finish`, with the headline, subtitle and description of the passage `figure.NAME`."""
    headline, subtitle, description = terms.paragraphs(f"figure.{name}", **facts)
    return finish(
        figure,
        terms.settings,
        name=name,
        headline=headline,
        subtitle=subtitle,
        description=description,
        data=data,
        dense=dense,
    )


class _Localised(Formatter):
    """Another formatter's numbers, with the separators of the language spoken."""

    def __init__(self, usual: Formatter) -> None:
        self.usual = usual

    def format_ticks(self, values: list[float]) -> list[str]:
        return list(map(localised, self.usual.format_ticks(values)))


def _stamp(figure: Canvas, notice: str) -> None:
    """In a strip of its own at the foot, so that it runs into no legend."""
    is_wide = any(east_asian_width(letter) in "WF" for letter in notice)
    lines = textwrap.wrap(notice, int((50 if is_wide else 70) * figure.get_figwidth() / WIDTH))
    strip = 0.17 * len(lines) / figure.get_figheight()
    if layout := figure.get_layout_engine():
        layout.set(rect=(0, strip, 1, 1 - strip))  # type: ignore[call-arg]
    figure.text(0.995, 0, "\n".join(lines), ha="right", va="bottom", color=PLUM, weight="bold")


def _keep_dollars(text: Text) -> None:
    """To wrap text, matplotlib measures it as a formula, whatever `text.parse_math` says."""
    if text.get_wrap() and "$" in text.get_text():
        text.set(text=text.get_text().replace("$", r"\$"), parse_math=True)


def _cover_scripts(text: Text) -> None:
    """Give text in other scripts a font that has them: matplotlib would print boxes."""
    if letters := {c for c in text.get_text() if c.isprintable() and not c.isascii()}:
        own = font_manager.get_font(font_manager.findfont(FAMILIES[-1]))
        if lacking := sorted(c for c in letters if not own.get_char_index(ord(c))):
            text.set_fontfamily([*FAMILIES, *dict.fromkeys(map(_font_with, lacking))])


@cache
def _system_fonts() -> list[str]:
    paths = font_manager.findSystemFonts()
    return sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _font_with(letter: str) -> str:
    for path in _system_fonts():
        try:
            font = font_manager.get_font(path)
            if font.get_char_index(ord(letter)):
                font_manager.fontManager.addfont(path)
                return font.family_name
        except (OSError, RuntimeError):  # such as a bitmap font, which matplotlib cannot scale
            continue
    raise InputError(
        f"No installed font has the character {letter} (U+{ord(letter):04X}). "
        "Install one that does, such as Noto Sans for that script, and run again."
    )
