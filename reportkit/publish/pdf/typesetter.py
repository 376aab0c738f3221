"""Typst, run on our own layout files and one JSON document, in an otherwise empty folder."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import typst

from reportkit.bundled import FONTS
from reportkit.errors import InputError
from reportkit.publish.assets import ASSETS
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.terminal import explained

LARGE_DOCUMENT = 100_000  # characters of JSON, which Typst lays out in 100 MB or more

# Control characters and the like have no glyph in any font, and PDF/UA refuses them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_BEYOND_OUR_FONTS = re.compile(
    r"[^\x00-\u0333\u0391-\u03f5\u0400-\u04ff\u1e00-\u1ef9\u2000-\u208e\u20ac\u2113\u2122"
    r"\u2190-\u22ff\u25a0-\u25ff\U0001d400-\U0001d7ff]"
)
_MISSING_GLYPH = re.compile(r"the text [`'\"]+(.+?)[`'\"]+ could not be displayed", re.DOTALL)


class Typesetter:
    _holds_large_document = False  # Typst has one memory for the whole process

    def __init__(self) -> None:
        self._images: dict[str, bytes] = {}

    def add_image(self, content: bytes, format: str) -> str:
        """The name under which a layout can show this picture."""
        name = f"image-{len(self._images)}.{format}"
        self._images[name] = content
        return name

    def compile(self, layout: str, document: dict[str, Any], **options: Any) -> Any:
        with self._compiler(layout, document, is_final=True) as compiler:
            return compiler.compile(**options)

    def evaluate(self, layout: str, document: dict[str, Any], expression: str) -> Any:
        """The value of a Typst expression, once the document is laid out."""
        with self._compiler(layout, document, is_final=False) as compiler:
            return json.loads(compiler.eval(expression))

    @contextmanager
    def _compiler(
        self, layout: str, document: dict[str, Any], is_final: bool
    ) -> Iterator[typst.Compiler]:
        content = json.dumps(printable(document), ensure_ascii=False)
        images = {name: self._images[name] for name in self._images if f'"{name}"' in content}
        with scratch_folder() as root, explained("typeset in", root):
            for file, image in (images | {"document.json": content.encode()}).items():
                (root / file).write_bytes(image)
            if len(content) > LARGE_DOCUMENT:
                if Typesetter._holds_large_document:  # freeing takes time, so it waits for a need
                    _flush_cache(root)
                Typesetter._holds_large_document = is_final
            try:
                yield typst.Compiler(_sources(layout), root, _fonts(_needs_more_fonts(content)))
            except typst.TypstError as error:
                raise _explained(error) from None


@cache
def _sources(layout: str) -> Any:
    """Return our layouts by name, with this one as the entry. Typst takes only sources this way."""
    sources = {path.name: path.read_bytes() for path in ASSETS.glob("*.typ")}
    return {"main.typ": sources.pop(layout), **sources}


def _flush_cache(root: Path) -> None:
    """Typst frees a layout only once ten further compilations have not used it."""
    empty = typst.Compiler(b"", root, _fonts(False))
    for _ in range(11):
        empty.compile(format="svg")


def printable(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isprintable() else _UNPRINTABLE.sub(" ", value)
    if isinstance(value, dict):
        return {key: printable(item) for key, item in value.items()}
    return [printable(item) for item in value] if isinstance(value, list | tuple) else value


def _needs_more_fonts(content: str) -> bool:
    """The machine's fonts differ between machines, so only scripts that ours lack call on them."""
    return bool(_BEYOND_OUR_FONTS.search(content))


@cache
def _fonts(from_system: bool) -> typst.Fonts:
    matplotlib = find_spec("matplotlib")  # found, not imported, for the sake of its DejaVu
    assert matplotlib and matplotlib.origin
    folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    # Named one by one, because the folder also has a font that draws any character as a box.
    dejavu = [folder / "DejaVuSans.ttf", folder / "DejaVuSans-Bold.ttf"]
    return typst.Fonts(include_system_fonts=from_system, font_paths=[FONTS, *dejavu])


def _explained(error: typst.TypstError) -> InputError:
    if missing := _MISSING_GLYPH.search(str(error)):
        text = re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), missing[1])
        return InputError(
            f"No installed font has the character {text[0]} (U+{ord(text[0]):04X}), which the PDF "
            "needs. Install one that does, such as Noto Sans for that script, or use --format html."
        )
    return InputError(f"The PDF could not be typeset: {error.message}. --format html needs none.")
