"""An executed notebook, made safe to publish and the same on every run."""

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from pprint import pformat
from typing import Any

import orjson

from reportkit.analyst import WIDGET
from reportkit.bundled import EXAMPLE, example_named
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.output.manifest import input_digest
from reportkit.publish.request.job import Job
from reportkit.publish.request.template import INJECTED, Cell, called_for, is_parameters, tags_of

Notebook = dict[str, Any]

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_STYLER_ID = re.compile(r"\bT_[0-9a-f]{5}(?![0-9a-f])")


def scrub(executed: Notebook, job: Job, imprint: Imprint) -> Notebook:
    """Plain JSON with no local path, time or warning, ready to run again beside its data."""
    cells = [_scrub_cell(cell, job) for cell in executed["cells"]]
    if not job.settings.show_ranks:
        for cell in cells:
            if "ranks" in tags_of(cell) and "outputs" in cell:
                cell["outputs"] = []
    if job.template.built_in:  # a user's own cell may set something, though it shows nothing
        cells = called_for(cells, tags_of, lambda cell: cell.get("outputs"))
    outputs = orjson.dumps([cell.get("outputs") for cell in cells]).decode()
    if (public := _without_paths(outputs, job)) != outputs:
        for cell, cleaned in zip(cells, orjson.loads(public), strict=True):
            if cleaned is not None:
                cell["outputs"] = cleaned
    metadata = {
        "kernelspec": dict(executed["metadata"]["kernelspec"]),
        "language_info": {"name": "python"},
        "reportkit": imprint.model_dump(exclude_defaults=True),
    }
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _scrub_cell(cell: Cell, job: Job) -> Cell:
    metadata = {key: value for key, value in cell["metadata"].items() if key in ("tags", "alt")}
    clean = dict(cell) | {"metadata": {key: value for key, value in metadata.items() if value}}
    if INJECTED in tags_of(cell):
        clean |= {"id": INJECTED, "source": _parameters_source(_injected(job))}
    elif is_parameters(cell):
        clean["source"] = next(filter(is_parameters, job.public_cells))["source"]
    if cell["cell_type"] == "code":
        clean["outputs"] = _steady_outputs(cell["outputs"])
    return clean


def _injected(job: Job) -> dict[str, Any]:
    """Without local paths. A copy of one of our examples is marked, to be found anywhere."""
    marked = {
        name: EXAMPLE + name
        for file, name in job.public_names.items()
        if job.template.base and (ours := example_named(name))
        if input_digest(file) == input_digest(str(ours))
    }
    return job.template.map_files(job.public(job.injected), lambda name: marked.get(name, name))


def _parameters_source(values: dict[str, Any]) -> str:
    def literal(name: str, value: Any) -> str:
        if not isinstance(value, dict):
            return repr(value)
        return pformat(value, width=85, sort_dicts=False).replace(
            "\n", "\n" + " " * (len(name) + 3)
        )

    lines = (f"{name} = {literal(name, value)}" for name, value in values.items())
    return "\n".join(["# Parameters", *lines, ""])


def _steady_outputs(outputs: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without what changes from run to run: where a stream was cut, addresses, random ids."""
    steady: list[dict[str, Any]] = []
    printed: list[str] = []
    for output in [*outputs, {"output_type": "end"}]:
        if output["output_type"] == "stream":
            printed.append(output["text"])
            continue
        if printed:
            text = _ADDRESS.sub("", "".join(printed))
            steady.append({"output_type": "stream", "name": "stdout", "text": text})
            printed.clear()
        data = dict(output.get("data", {}))
        if data.pop(WIDGET, None):  # what is left, if anything, is a still of the widget
            data.pop("text/plain", None)
        if data:
            if "text/plain" in data:
                data["text/plain"] = _ADDRESS.sub("", data["text/plain"])
            if "Styler" in data.get("text/plain", "") and "text/html" in data:
                data["text/html"] = _STYLER_ID.sub("T_", data["text/html"])
            steady.append(dict(output) | {"data": data})
    return steady


def _without_paths(content: str, job: Job) -> str:
    """JSON text in which each input has its public name and other local folders are dropped."""
    folders = {Path.cwd(), Path.home(), Path(sys.prefix), job.template.path.parent}
    folders |= {Path(file).parent for file in job.files}
    local = [str(f) for f in folders if f != f.parent and _in_json(str(f)) in content]
    swaps = dict.fromkeys(local, ".") | {folder + os.sep: "" for folder in local}
    swaps = {_in_json(old): _in_json(new) for old, new in (swaps | job.public_names).items()}
    present = sorted((old for old in swaps if old in content), key=len, reverse=True)
    if not present:
        return content
    # A path starts a word, which also keeps the search out of base64 and web addresses.
    whole = (
        re.escape(old) + ("" if old.endswith(("/", "\\")) else r"(?![\w-])") for old in present
    )
    pattern = rf"(?:(?<![\w/+])|(?<=\\[nt])|(?<=file://))(?:{'|'.join(whole)})"
    return re.sub(pattern, lambda match: swaps[match[0]], content)


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
