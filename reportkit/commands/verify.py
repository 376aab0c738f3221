"""`reportkit verify`: check a published folder's hashes, make its report again, and compare."""

import argparse
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

from reportkit.bundled import INPUTS
from reportkit.commands import each
from reportkit.commands.jobs import bundled_notebooks, find_template, make_job
from reportkit.commands.options import wrapped
from reportkit.commands.reproduce import reproduction
from reportkit.errors import InputError
from reportkit.parameters import map_files
from reportkit.publish.batch import run_batch
from reportkit.publish.build import Built, build
from reportkit.publish.compare import altered_files, changed_versions, differences
from reportkit.publish.errors import RunError
from reportkit.publish.job import INDEX, NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, digest_of_file, read_manifest, versions
from reportkit.publish.template import Template

SHOWN_FAULTS = 60


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "verify",
        help="run a published report again and compare",
        description="Check a report's hashes, run it again, and name whatever differs.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="the report's folder")
    parser.add_argument(
        "--data",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="an input, or a folder of inputs; may be repeated",
    )
    parser.add_argument(
        "--template",
        metavar="NOTEBOOK",
        help="for a report from someone's own notebook: a copy that you trust to run",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> int:
    folder = options.folder
    published = read_manifest(folder)
    if published is None:
        raise InputError(f"{folder} has no {MANIFEST} that reportkit can read.")
    faults = list(altered_files(folder, published))
    stopped = []
    try:
        faults.extend(_rerun(published, options))
    except (InputError, RunError) as error:
        if not faults:
            raise
        stopped = [f"The report was not run again. {error}"]
    if changed := changed_versions(published.versions, versions()):
        _show("Other versions are installed here, which can change a file:", changed)
    if faults:
        _show(f"Not verified: {folder}", faults + stopped)
        return 1
    reports = f", and so did its {len(published.reports):,} reports" * bool(published.reports)
    print(
        f"Verified: {folder}. The inputs match their hashes, and all {len(published.outputs)} "
        f"files came out the same again, byte for byte{reports}."
    )
    return 0


def _show(heading: str, lines: Sequence[str]) -> None:
    print(heading)
    for line in lines[:SHOWN_FAULTS]:
        print(wrapped(line, first="  ", rest="    "))
    if len(lines) > SHOWN_FAULTS:
        print(f"  And {len(lines) - SHOWN_FAULTS:,} more.")


def _rerun(published: Manifest, options: argparse.Namespace) -> Iterator[str]:
    folder = options.folder
    template, known = _template(published, options.template, folder)
    found = find_inputs(published, options.data, [*known, folder, folder.absolute().parent])
    for name, path in found.items():
        if digest_of_file(path) != published.inputs[name]:
            yield f"The input {name} differs: {path} is not the file that made this report."
    with TemporaryDirectory(prefix="reportkit-") as scratch:
        job = _job(published, template, found, Path(scratch))
        again = build(job, quiet=options.quiet)
        if "each" in job.origin:
            again, faults = _rerun_batch(again, job, folder, Path(scratch), options.quiet)
            yield from faults
        yield from differences(folder, published, again)


def _template(published: Manifest, own: str | None, folder: Path) -> tuple[Template, list[Path]]:
    """What to run, and where it keeps its inputs. No code is ever taken from the folder unasked."""
    if own:
        template = find_template(own)
        return template, [template.path.parent]
    if name := published.origin.get("reproduction"):
        template, values = reproduction(name)
        return template, [Path(file).parent for file in make_job(template, values).files]
    if published.template == each.FOCUS.stem:
        return each.focus_template(), []
    if published.template in bundled_notebooks():
        return find_template(published.template), []
    raise InputError(
        f"This report came from the notebook {published.template!r}, which is a program and could "
        "do anything on this computer. To run it, name a copy that you trust with --template. "
        f"The folder's own copy is {folder / NOTEBOOK}: read it first."
    )


def find_inputs(published: Manifest, given: list[Path], places: list[Path]) -> dict[str, Path]:
    """A file for each input: one that the user gave, or else one of its name in a likely place."""
    if absent := [path for path in given if not path.exists()]:
        raise InputError(f"There is no file {absent[0]}.")
    found = _match(published, [path for path in given if path.is_file()])
    shared = [Path(os.environ["REPORTKIT_DATA"])] if os.environ.get("REPORTKIT_DATA") else []
    named = [path for path in given if path.is_dir()]
    for name, expected in published.inputs.items():
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"The manifest names an input outside any folder: {name!r}.")
        if name in found:
            continue
        candidates = [place / name for place in named if (place / name).is_file()] or [
            place / name
            for place in (*places, Path(), Path("inputs"), Path("data"), *shared, INPUTS)
            if (place / name).is_file()
        ]
        if not candidates:
            raise InputError(f"The input {name!r} is needed: say where it is with --data FILE.")
        matching = (path for path in candidates if digest_of_file(path) == expected)
        found[name] = next(matching, candidates[0])
    return found


def _match(published: Manifest, files: list[Path]) -> dict[str, Path]:
    """Which input each file is: by its hash, or its name, or else it is the main table."""
    found: dict[str, Path] = {}
    for path in files:
        sha = digest_of_file(path)
        names = [name for name, expected in published.inputs.items() if expected == sha]
        names = names or [name for name in published.inputs if Path(name).name == path.name]
        names = names or [
            name for name in published.inputs if name == published.parameters.get("data")
        ]
        if not (unclaimed := [name for name in names if name not in found]):
            inputs = ", ".join(map(repr, published.inputs)) or "none"
            raise InputError(f"{path} is not one of this report's inputs, which are: {inputs}.")
        found |= dict.fromkeys(unclaimed, path)
    return found


def _job(published: Manifest, template: Template, found: dict[str, Path], scratch: Path) -> Job:
    def copy_of(name: str) -> str:
        """Under its published name, which the report prints."""
        if name not in found:
            raise InputError(f"The manifest has no hash for the input {name!r}.")
        target = scratch / "inputs" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        return str(shutil.copyfile(found[name], target))

    values = map_files(published.given, copy_of)
    if is_focus := template.path == each.FOCUS:
        values["summaries"] = copy_of(str(values.get("summaries")))
    job = make_job(template, values, published.formats, published.editions, published.origin)
    return each.with_summaries_input(job) if is_focus else job


def _rerun_batch(
    main: Built, job: Job, folder: Path, scratch: Path, quiet: bool
) -> tuple[Built, list[str]]:
    """The main report with its index, and what differs in the reports under it."""
    main, subjects = each.with_summaries(main, job)
    summaries = scratch / Path(each.SUMMARIES).name
    summaries.write_bytes(main.files[each.SUMMARIES])
    faults: dict[str, list[str]] = {}

    def check(name: str, focus: Job, kernel: Kernel) -> Manifest:
        again = build(focus, quiet=True, kernel=kernel)
        faults[name] = ["The report is missing."]
        if published := read_manifest(folder / name):
            faults[name] = list(altered_files(folder / name, published))
            faults[name] += differences(folder / name, published, again)
        return again.manifest

    jobs = each.focus_jobs(job, subjects, summaries)
    outcomes = run_batch({n: partial(check, n, focus) for n, focus in jobs.items()}, quiet=quiet)
    files = main.files | {INDEX: each.index(main, job, subjects, outcomes)}
    listed = [f"{n}: {fault}" for n in jobs for fault in faults.get(n, [str(outcomes[n])])]
    return replace(main, files=files), listed
