"""Whether two computers made the same thing, but for last digits and compression."""

import re
import zlib
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field
from gzip import GzipFile
from io import BufferedIOBase, BytesIO
from math import isclose
from statistics import median
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from reportkit.publish.template import MAX_BYTES

ONE_DRAW = 1e-4  # of the usual 10,000, and the step to which a page's chances are rounded
NOTHING = 1e-9  # what an optimiser leaves of zero
POINTS = 0.011  # a drawing's coordinates are cut at two decimals
SHADES = 8  # of 255, at the soft edge of a mark that has moved so far

# Base64 in an address, or that starts as gzip, PNG or SVG does.
PAYLOAD = re.compile(r"((?:(?<=base64,)|(?<![\w+/])(?=H4sI|iVBOR|PD94bW|PHN2Z))[\w+/]+=*)", re.A)
TAG = re.compile(r"<[^<>]*>")
_NUMBER = re.compile(r"(-?\d+(?:(?:,\d{3})*\.\d+)?(?:e[-+]\d+)?)", re.A)
_HASHED_ID = re.compile(r'(?<=[#"])\w*[0-9a-f]{10}(?=[")])')  # matplotlib's, of unrounded numbers
_PACKED_SIZE = re.compile(r"(?<=\.xlsx <small>\()[\d.]+ [KM]B")
_UNREADABLE = (ValueError, OSError, EOFError, RuntimeError, SyntaxError, BadZipFile, zlib.error)


@dataclass(frozen=True)
class Likeness:
    """In each comparison the first is the published one, which may be anything at all."""

    tolerance: float = 1e-5  # relative. An index is drawn in single precision, good to about 1e-7
    gaps: list[tuple[float, ...]] = field(default_factory=list)  # (relative, theirs, ours)

    def adopted(self, theirs: Any, ours: Any, typical: float = 0) -> Any:
        """Our JSON, with each of their values that differs from it only in its last digits."""
        match theirs, ours:
            case _ if theirs == ours:
                return ours
            case dict(), dict():
                return {key: self.adopted(theirs.get(key), ours[key]) for key in ours}
            case list(), list() if len(theirs) == len(ours):
                # A score near zero is no more exact than the others in its column.
                typical = median([abs(v) for v in ours if isinstance(v, float)] or [0])
                return [self.adopted(a, b, typical) for a, b in zip(theirs, ours, strict=True)]
            case str() | list(), str():  # Jupyter saves a text as a list of lines
                text = "".join(theirs)
                return text if self.same_file(text.encode(), ours.encode()) else ours
            case int() | float(), float() if self._close(theirs, ours, typical, ONE_DRAW):
                return float(theirs)
        return ours

    def same_file(self, theirs: bytes, ours: bytes) -> bool:
        """Archives are compared by what they hold, and pictures by their pixels."""
        if theirs == ours:
            return True
        self.gaps.append((0,))
        try:
            if ours.startswith(b"\x1f\x8b"):
                return self.same_file(*(_all(GzipFile(fileobj=BytesIO(c))) for c in (theirs, ours)))
            if ours.startswith(b"PK\x03\x04"):
                a, b = ZipFile(BytesIO(theirs)), ZipFile(BytesIO(ours))
                same = (self.same_file(_all(a.open(name)), b.read(name)) for name in b.namelist())
                return a.namelist() == b.namelist() and all(same)
            if ours.startswith(b"\x89PNG"):
                return _same_picture(theirs, ours)
            return self._same_text(theirs.decode(), ours.decode())
        except _UNREADABLE:  # as is a PDF, which Typst writes alike on any computer
            return False

    def _same_text(self, theirs: str, ours: str) -> bool:
        a, b = (PAYLOAD.split(_PACKED_SIZE.sub("", text)) for text in (theirs, ours))
        payloads = (pair for pair in zip(a[1::2], b[1::2], strict=True) if pair[0] != pair[1])
        if not all(self.same_file(*map(b64decode, pair)) for pair in payloads):
            return False
        texts = ["\0".join(parts[::2]) for parts in (a, b)]
        close: Callable[[float, float], bool] = self._close
        if re.match(r"(<[?!][^>]*>\s*)*<svg", ours) and len({TAG.sub("", t) for t in texts}) == 1:
            texts, close = list(map(_with_plain_ids, texts)), _same_place
        a, b = map(_NUMBER.split, texts)
        numbers = (pair for pair in zip(a[1::2], b[1::2], strict=True) if pair[0] != pair[1])
        # 01001 is not 1001, and a comma may part two cells.
        return a[::2] == b[::2] and all(
            not (x + y).isdigit()
            and x.count(",") == y.count(",")
            and close(float(x.replace(",", "")), float(y.replace(",", "")))
            for x, y in numbers
        )

    def _close(self, theirs: float, ours: float, typical: float = 0, step: float = 0) -> bool:
        gap, size = abs(theirs - ours), max(abs(ours), typical, NOTHING / self.tolerance)
        is_count = theirs % 1 == ours % 1 == 0
        if gap and (is_count or not (gap <= self.tolerance * size or isclose(gap, step))):
            return False
        self.gaps.append((gap / size, theirs, ours))
        return True


def _same_place(theirs: float, ours: float) -> bool:
    """A small number may be a scale or an opacity, which could hide a mark."""
    return abs(theirs - ours) <= POINTS * min(abs(ours) + 0.001, 1)


def _with_plain_ids(svg: str) -> str:
    ids: dict[str, int] = {}
    return _HASHED_ID.sub(lambda found: f"id{ids.setdefault(found[0], len(ids))}", svg)


def _same_picture(theirs: bytes, ours: bytes) -> bool:
    from PIL import ImageChops
    from PIL.PngImagePlugin import PngImageFile

    a, b = PngImageFile(BytesIO(theirs)), PngImageFile(BytesIO(ours))
    if (a.size, a.info) != (b.size, b.info):
        return False
    return max(ImageChops.difference(a.convert("RGBA"), b.convert("RGBA")).tobytes()) <= SHADES


def _all(packed: IO[bytes] | BufferedIOBase) -> bytes:
    if len(content := packed.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError("It unpacks to more than any report holds.")
    return content
