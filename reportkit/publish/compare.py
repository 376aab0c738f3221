"""What differs between a published folder and the same report made again, in words."""

import csv
from collections.abc import Iterator, Mapping
from io import StringIO
from itertools import zip_longest
from os.path import commonprefix
from pathlib import Path
from typing import Any

from reportkit.publish.build import Built
from reportkit.publish.errors import explained
from reportkit.publish.folder import intact_outputs
from reportkit.publish.job import FIGURES, NOTEBOOK
from reportkit.publish.manifest import MANIFEST, Manifest, digest_of_notebook
from reportkit.publish.staging import inside

NAMED_CELLS = 8  # in each file
_TEXT = (".html", ".ipynb", ".json")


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
    return list(_changed("", published, installed))


def differences(folder: Path, published: Manifest, again: Built) -> Iterator[str]:
    """The files on disk are compared, not their hashes, which could have been altered too."""
    rerun = again.manifest
    if published.template_sha256 != rerun.template_sha256:
        yield f"The template {published.template} is not the one that made this report."
    yield from _changed("The parameter ", published.parameters, rerun.parameters)
    for name, sha in rerun.inputs.items():
        if name not in published.inputs:
            yield f"The rerun read {name}, which the manifest does not list as an input."
        elif sha not in (None, published.inputs[name]):
            yield f"The hash of the input {name}: {_versus(published.inputs[name], sha)}"
    for name in sorted(published.inputs.keys() - rerun.inputs.keys()):
        yield f"{name} is an input in the manifest, but the rerun did not read it."
    yield from _changed("The result ", published.results, rerun.results)
    recorded = {"seed", "headline", "cautions", "reports"}
    before, after = (manifest.model_dump(include=recorded) for manifest in (published, rerun))
    yield from _changed("The manifest's ", before, after)
    for name in sorted(set(published.outputs) - set(again.files)):
        yield f"{name} is in the manifest, but the rerun did not make it."
    for name, content in sorted(again.files.items()):
        found = _content(folder, name)
        if name not in published.outputs:
            yield f"{name} is not in the manifest, but the rerun made it."
        elif found is not None and not _is_same(name, found, content):
            yield from _file_differences(name, found, content)


def _is_same(name: str, published: bytes, again: bytes) -> bool:
    if name == NOTEBOOK and published != again:  # Jupyter saves a notebook that is merely open
        return digest_of_notebook(published) == digest_of_notebook(again)
    return published == again


def _content(folder: Path, name: str) -> bytes | None:
    path = inside(folder, name)
    with explained("read", folder / name):
        return path.read_bytes() if path and path.is_file() else None


def _changed(what: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield f"{what}{name}: {_versus(before.get(name), after.get(name))}"


def _versus(before: Any, after: Any) -> str:
    return f"published {str(before)[:120]}, now {str(after)[:120]}."


def _file_differences(name: str, published: bytes, again: bytes) -> Iterator[str]:
    before, after = published.decode(errors="replace"), again.decode(errors="replace")
    cells = _changed_cells(before, after) if name.endswith(".csv") else []
    for cell in cells[:NAMED_CELLS]:
        yield f"{name}, {cell}"
    if len(cells) > NAMED_CELLS:
        yield f"{name}: {len(cells) - NAMED_CELLS:,} more cells differ."
    if name.endswith(_TEXT):
        start = max(len(commonprefix([before, after])) - 25, 0)  # noqa: RUF071
        excerpts = (repr(text[start : start + 50]) for text in (before, after))
        yield f"{name}, first difference: {_versus(*excerpts)}"
    elif not cells:
        yield f"{name} is not what the rerun made."


def _changed_cells(before: str, after: str) -> list[str]:
    try:
        old, new = (list(csv.reader(StringIO(text, newline=""))) for text in (before, after))
    except csv.Error:
        return []
    if not old or not new:
        return []
    changes = [] if len(old) == len(new) else [f"rows: {_versus(len(old) - 1, len(new) - 1)}"]
    for number, (old_row, new_row) in enumerate(zip(old, new, strict=False), 1):
        if old_row != new_row:
            place = f"row {number}" + (f" ({old_row[0]})" if old_row else "")
            cells = zip_longest(new[0], old_row, new_row, fillvalue="")
            changes += [f"{place}, {column}: {_versus(a, b)}" for column, a, b in cells if a != b]
    return changes
