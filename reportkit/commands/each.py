"""`--each`: analyse once, then make a short report for each unit or group from the summaries."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from reportkit.blocks import MIME
from reportkit.bundled import TEMPLATES
from reportkit.commands.jobs import make_job
from reportkit.errors import InputError
from reportkit.publish.batch import Failure, run_batch
from reportkit.publish.build import Built, build, current_report, make_report
from reportkit.publish.errors import RunError
from reportkit.publish.folder import check_free, inside, write_folder
from reportkit.publish.imprint import IMPRINT_NAMES
from reportkit.publish.job import INDEX, NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, digest
from reportkit.publish.template import Template

FOCUS = TEMPLATES / "focus.ipynb"
REPORTS = "reports"
SUMMARIES = f"{REPORTS}/summaries.json"
MAX_REPORTS = 10_000

_ROLES = ("unit", "name", "group")
_ONE_MEASURE = ("expected-rank", "rank-intervals", "rank-change")
_RESERVED = re.compile(r"|con|prn|aux|nul|(com|lpt)\d")  # no folder can be so named on Windows


@dataclass(frozen=True)
class Subject:
    """What one of the reports is about."""

    value: str  # a unit's id, or a group
    label: str


def for_each(job: Job, column: str) -> Job:
    """The main job of a batch. Its origin records which role the column has."""
    roles = {role: job.parameters.get(role) for role in _ROLES}
    named = {role: ",".join(v) if isinstance(v, list) else v or "" for role, v in roles.items()}
    named |= _labels_inferred(job)
    wanted = column.strip().casefold()
    role = next((role for role in _ROLES if str(named[role]).casefold() == wanted), None)
    if role is None and wanted in _ROLES and (wanted != "group" or roles["group"]):
        role = wanted  # the role's own name will do, where a publisher's layout hides the column's
    if role is None and (roles["group"] or "group" not in job.template.defaults()):
        known = ", ".join(f"'{name}'" for name in dict.fromkeys(named.values()) if name)
        raise InputError(
            f"--each takes the unit, name or group column{f' ({known})' * bool(known)}, "
            f"not '{column}'."
        )
    values = job.given if role else job.given | {"group": column}
    origin = job.origin | {"each": role or "group"}
    return make_job(job.template, values, job.formats, job.editions, origin)


def _labels_inferred(job: Job) -> dict[str, str]:
    """The unit and name columns that the run will choose by their headings, if it has to."""
    name = job.template.name
    if name not in _ONE_MEASURE or job.parameters.get("unit"):
        return {}
    from reportkit.data.units import read_units

    try:
        table = read_units(job.settings, periods=name == "rank-change")
    except InputError:  # the run says why, unless knowing the group settles it
        return {}
    return {role: table.columns[role] for role in table.inferred if role in _ROLES}


def make_each(job: Job, folder: Path, *, quiet: bool) -> Manifest:
    """Make whatever is missing or out of date. Failures are raised once the rest is written."""
    check_free(folder, [*job.pages, NOTEBOOK, INDEX, SUMMARIES, MANIFEST], job.protected)
    if current := current_report(job, folder):
        built = Built({name: (folder / name).read_bytes() for name in current.outputs}, current)
    else:
        built = build(job, quiet=quiet)
    built, subjects = with_summaries(built, job)
    write_folder(folder, built.files, built.manifest, job.protected)

    jobs = focus_jobs(job, subjects, folder / SUMMARIES)
    outcomes: dict[str, Manifest | Failure] = {}
    for name, focus in jobs.items():
        if manifest := current_report(focus, folder / name):
            outcomes[name] = manifest
    tasks = {n: partial(_make, focus, folder, n) for n, focus in jobs.items() if n not in outcomes}
    outcomes |= run_batch(tasks, quiet=quiet)

    files = built.files | {INDEX: index(built, job, subjects, outcomes)}
    write_folder(folder, files, built.manifest, job.protected)
    _raise_failures(subjects, outcomes, folder)
    return built.manifest


def _make(job: Job, folder: Path, name: str, kernel: Kernel) -> Manifest:
    if not inside(folder, name):
        raise InputError(f"{folder / name} is a link, which reportkit does not write through.")
    return make_report(job, folder / name, quiet=True, kernel=kernel)


def with_summaries(built: Built, job: Job) -> tuple[Built, dict[str, Subject]]:
    """The main report with the file that the others read, and their subjects by subfolder."""
    cells = json.loads(built.files[NOTEBOOK])["cells"]
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    blocks = [output[MIME] for output in outputs if MIME in output]
    ranks = [b for b in blocks if b["kind"] == "dataset" and b["name"] == "ranks"]
    shared = [block["values"] for block in blocks if block["kind"] == "summaries"]
    if not ranks or not shared:
        raise InputError(
            f"--each needs a template that shows a 'ranks' Dataset and a Summaries block, and "
            f"{job.template.name} does not."
        )
    table = ranks[-1]
    summaries = {"ranks": table["columns"], "meanings": table["meanings"], "notes": table["notes"]}
    summaries |= {name: value for values in shared for name, value in values.items()}
    subjects = _subjects(table["columns"], job.origin["each"])
    reports = {name: subject.value for name, subject in subjects.items()}
    files = built.files | {SUMMARIES: json.dumps(summaries).encode()}
    return Built(files, built.manifest.model_copy(update={"reports": reports})), subjects


def _subjects(ranks: Mapping[str, list[Any]], role: str) -> dict[str, Subject]:
    by, shown = ("group", "group") if role == "group" else ("unit", "name")
    if by not in ranks:
        raise InputError(f"--each found no {by} column among the ranks. Set the {by} parameter.")
    pairs = zip(ranks[by], ranks.get(shown, ranks[by]), strict=True)
    labels = {str(value): str(label) for value, label in pairs if value not in (None, "")}
    if len(labels) > MAX_REPORTS:
        raise InputError(
            f"--each makes at most {MAX_REPORTS:,} reports, and this would be {len(labels):,}. "
            "Give it a column of groups."
        )
    slugs = {value: _slug(label if role == "name" else value) for value, label in labels.items()}
    uses, namesakes = Counter(slugs.values()), Counter(labels.values())
    subjects = {}
    for value, label in sorted(labels.items(), key=lambda pair: (_slug(pair[1]), pair)):
        slug = slugs[value]
        if uses[slug] > 1 or _RESERVED.fullmatch(slug):
            slug = f"{slug or by}--{digest(value.encode())[:8]}"
        label += f" ({value})" * (namesakes[label] > 1)
        subjects[f"{REPORTS}/{slug}"] = Subject(value, label)
    return subjects


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower())[:60].strip("-")


def focus_template() -> Template:
    return Template.read(FOCUS, built_in=True)


def focus_jobs(job: Job, subjects: Mapping[str, Subject], summaries: Path) -> dict[str, Job]:
    template = focus_template()
    imprint = job.settings.model_dump(include=set(IMPRINT_NAMES), exclude_defaults=True)
    by = "group" if job.origin["each"] == "group" else "unit"
    shared = imprint | {"summaries": str(summaries.absolute()), "by": by}
    return {
        name: make_job(template, shared | {"focus": subject.value}, job.formats, job.editions)
        for name, subject in subjects.items()
    }


def index(
    built: Built, job: Job, subjects: Mapping[str, Subject], outcomes: Mapping[str, Any]
) -> bytes:
    from reportkit.publish.html import index_page

    entries = []
    for name, subject in subjects.items():
        made = isinstance(outcomes[name], Manifest)
        pages, headline = (job.pages, outcomes[name].headline) if made else ([], "")
        entries.append(
            {"folder": name, "label": subject.label, "pages": pages, "headline": headline}
        )
    noun = job.settings.noun.partition("/")[0]
    if job.origin["each"] == "group":
        noun = "group"
    notebook = json.loads(built.files[NOTEBOOK])
    return index_page(notebook, entries, noun=noun, main_page=job.pages[0]).encode()


def _raise_failures(
    subjects: Mapping[str, Subject], outcomes: Mapping[str, Manifest | Failure], folder: Path
) -> None:
    failures = {n: outcome for n, outcome in outcomes.items() if isinstance(outcome, Exception)}
    if not failures:
        return
    lines = [f"{subjects[name].label}: {error}" for name, error in list(failures.items())[:3]]
    lines += [f"And {len(failures) - 3:,} more."] * (len(failures) > 3)
    kind = InputError if all(isinstance(e, InputError) for e in failures.values()) else RunError
    raise kind(
        f"{len(failures):,} of {len(subjects):,} reports could not be made. The rest are listed in "
        f"{folder / INDEX}, and another run will try only what is missing.\n" + "\n".join(lines)
    )
