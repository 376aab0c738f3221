"""What differs between a published folder and the same report made again, in words.

Last digits differ between computers, and they reach a page's downloads, a workbook's archive and a
PDF's coordinates, where no tolerance could tell them from an edit. So the notebook alone is allowed
them, and every other file must be what is exported from it.
"""

import csv
import json
import re
import zlib
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from gzip import GzipFile
from html import unescape
from io import BufferedIOBase, BytesIO, StringIO
from itertools import zip_longest
from math import isclose
from os.path import commonprefix
from pathlib import Path
from statistics import median
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from reportkit.publish.output.folder import intact_outputs
from reportkit.publish.output.manifest import (
    MALFORMED,
    MANIFEST,
    Manifest,
    digest_of_notebook,
    held_in,
)
from reportkit.publish.output.staging import inside
from reportkit.publish.request.job import FIGURES, NOTEBOOK
from reportkit.publish.request.template import MAX_BYTES, source_of
from reportkit.publish.run.build import Built
from reportkit.publish.terminal import explained
from reportkit.workers import workers

ONE_DRAW = 1e-4  # of the usual 10,000, and the step to which a page's chances are rounded
NOTHING = 1e-9  # what an optimiser leaves of zero
POINTS = 0.011  # a drawing's coordinates are cut at two decimals
SHADES = 8  # of 255, at the soft edge of a mark that has moved so far

# Base64 in an address, or that starts as gzip, PNG or SVG does.
PAYLOAD = re.compile(r"((?:(?<=base64,)|(?<![\w+/])(?=H4sI|iVBOR|PD94bW|PHN2Z))[\w+/]+=*)", re.A)
TAG = re.compile(r"<[^<>]*>")
_NUMBER = re.compile(r"(-?\d+(?:(?:,\d{3})*\.\d+)?(?:e[-+]\d+)?)", re.A)
_HASHED_ID = re.compile(r'(?<=[#"])\w*[0-9a-f]{10}(?=[")])')  # matplotlib's, of unrounded numbers
_PACKED_SIZE = re.compile(r"(?<=\.xlsx <small>\()[\d.,]+\s\w+")
_UNREADABLE = (ValueError, OSError, EOFError, RuntimeError, SyntaxError, BadZipFile, zlib.error)
NAMED_CELLS = 5  # in each file
EXPORTED = 1e-12  # the tolerance for a file, once the notebook's digits are in it
_UNSEEN = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL)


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


def altered_files(folder: Path, manifest: Manifest) -> Iterator[str]:
    if not manifest.is_unedited:
        yield f"{MANIFEST} has been edited since it was written."
    for name in sorted(set(manifest.outputs) - intact_outputs(folder, manifest)):
        if _content(folder, name) is None:
            yield f"{name} is missing."
        else:
            yield f"{name} does not match its hash in the manifest."


def unlisted_files(folder: Path, manifest: Manifest) -> list[str]:
    """Files that a reader could take for part of the report. Subreports answer for themselves."""
    paths = (path for pattern in ("*", f"{FIGURES}/*") for path in folder.glob(pattern))
    names = {path.relative_to(folder).as_posix() for path in paths if path.is_file()}
    return sorted(n for n in names - {*manifest.outputs, MANIFEST} if not n.startswith("."))


def changed_versions(published: Mapping[str, str], installed: Mapping[str, str]) -> list[str]:
    return list(_changed("", published, {name: installed.get(name) for name in published}))


def with_published_digits(folder: Path, again: Built, likeness: Likeness) -> Built:
    """The rerun, exported anew with the last digits of the published notebook's outputs."""
    from reportkit.publish.run.export import export

    ours = json.loads(again.files[NOTEBOOK])
    with suppress(*MALFORMED):
        theirs = json.loads(_content(folder, NOTEBOOK) or b"")
        ours["metadata"] = likeness.adopted(theirs["metadata"], ours["metadata"])  # has the logo
        cells = ([c for c in each["cells"] if source_of(c).strip()] for each in (theirs, ours))
        for published, cell in zip(*cells, strict=False):
            if "outputs" in cell:
                cell["outputs"] = likeness.adopted(published.get("outputs"), cell["outputs"])
    if ours == json.loads(again.files[NOTEBOOK]):
        return again
    with workers() as press:
        files, findings = export(ours, again.job, press)
    manifest = again.manifest.model_copy(update=findings).listing(files)
    return replace(again, notebook=ours, files=files, manifest=manifest)


def differences(
    folder: Path, published: Manifest, again: Built, likeness: Likeness
) -> Iterator[str]:
    """The files on disk are compared, not their hashes, which could have been altered too."""
    rerun, exact = again.manifest, replace(likeness, tolerance=EXPORTED)
    if published.template_sha256 != rerun.template_sha256:
        yield f"The template {published.template} is not the one that made this report."
    yield from _changed("The parameter ", published.parameters, rerun.parameters)
    for name, sha in rerun.inputs.items():
        if name not in published.inputs:
            yield f"The rerun read {name}, which the manifest does not list as an input."
        elif sha not in (None, published.inputs[name]):
            yield f"The manifest has another hash for the input {name}."
    for name in sorted(published.inputs.keys() - rerun.inputs.keys()):
        yield f"{name} is an input in the manifest, but the rerun did not read it."
    yield from _changed("The result ", published.results, rerun.results, exact)
    recorded = {"seed", "headline", "readers_headline", "cautions", "reports"}
    before, after = (manifest.model_dump(include=recorded) for manifest in (published, rerun))
    yield from _changed("The manifest's ", before, after)
    for name in sorted(set(published.outputs) - set(again.files)):
        yield f"{name} is in the manifest, but the rerun did not make it."
    for name, content in again.files.items():  # the tables come first
        found = _content(folder, name)
        if name not in published.outputs:
            yield f"{name} is not in the manifest, but the rerun made it."
        elif found is not None and not _is_same(name, found, content, exact):
            yield from _named(name, found, content) or [f"{name} is not what the rerun made."]


def _is_same(name: str, published: bytes, again: bytes, exact: Likeness) -> bool:
    if name == NOTEBOOK and published != again:  # Jupyter saves a notebook that is merely open
        return digest_of_notebook(published) == digest_of_notebook(again)
    return exact.same_file(published, again)


def _content(folder: Path, name: str) -> bytes | None:
    path = inside(folder, name)
    with explained("read", folder / name):
        return path.read_bytes() if path and path.is_file() else None


def _changed(
    what: str, before: Mapping[str, Any], after: Mapping[str, Any], near: Likeness | None = None
) -> Iterator[str]:
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if old != new and not (near and near.same_file(repr(old).encode(), repr(new).encode())):
            yield f"{what}{name}: {_versus(old, new)}"


def _versus(before: Any, after: Any) -> str:
    """Of a long text: its opening, which says whom it is about, and the words that differ."""
    texts = [" ".join(("nothing" if v in (None, "") else str(v)).split()) for v in (before, after)]
    start = len(commonprefix(texts)) - 30  # noqa: RUF071
    if start > 30:
        texts = [f"{text[:30]}…{text[start:]}" for text in texts]
    old, new = (text[:100] + "…" * (len(text) > 100) for text in texts)
    return f"published {old}, now {new.removesuffix('.')}."


def _named(name: str, published: bytes, again: bytes) -> list[str]:
    """The differences that can be put in words."""
    with suppress(csv.Error, *MALFORMED):
        if name.endswith(".csv"):
            tables = f"{name}, ", _cells(published), _cells(again)
            cells = list(_changed(*tables, Likeness())) or list(_changed(*tables))
            rest = len(cells) - NAMED_CELLS
            return cells[:NAMED_CELLS] + [f"{name}: {rest:,} more cells differ."] * (rest > 0)
        if name.endswith((".html", ".svg", ".ipynb")):
            read = held_in if name == NOTEBOOK else bytes.decode
            for old, new in zip_longest(_lines(read(published)), _lines(read(again))):
                if old != new:
                    return [f"{name}, first difference: {_versus(old, new)}"]
    return []


def _lines(value: Any) -> Iterator[str]:
    """The words and numbers in a page or a notebook, without markup, scripts or pictures."""
    if isinstance(value, dict | list):
        for item in [value[key] for key in sorted(value)] if isinstance(value, dict) else value:
            yield from _lines(item)
    else:
        words = unescape(TAG.sub(" ", PAYLOAD.sub("", _UNSEEN.sub("", str(value)))))
        yield from filter(str.strip, words.splitlines())


def _cells(table: bytes) -> dict[str, str]:
    """By unit and column, since a new figure can move a row. The units' own figures come first."""
    header, *rows = csv.reader(StringIO(table.decode(), newline=""))
    uses: Counter[str] = Counter()
    named = {}
    for row in (dict(zip(header, cells, strict=False)) for cells in rows):
        who = dict.fromkeys(filter(None, map(row.get, ("name", "unit", "measure", "period"))))
        uses[label := ", ".join(who)] += 1
        named[label if who and uses[label] == 1 else f"{label} row {uses[label]}".strip()] = row
    return {f"{who}, {c}": row.get(c, "") for c in header for who, row in named.items()}
