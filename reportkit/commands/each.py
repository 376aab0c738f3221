"""`--each`: analyse once, then make a short report for each unit or group from the summaries."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from reportkit import said
from reportkit.blocks import MIME
from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError
from reportkit.parameters import QUARTILE_CERTAINTY, RANK_CHANGE
from reportkit.publish.batch import Failure, run_batch
from reportkit.publish.build import Built, build, current_report
from reportkit.publish.errors import RunError, explained
from reportkit.publish.folder import Draft, check_free, drafting
from reportkit.publish.imprint import IMPRINT_NAMES
from reportkit.publish.job import INDEX, NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, digest, read_manifest
from reportkit.publish.plan import make_job
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.staging import inside
from reportkit.publish.template import Template
from reportkit.publish.terminal import show_privately

FOCUS = TEMPLATES / "focus.ipynb"
REPORTS = "reports"
SUMMARIES = f"{REPORTS}/summaries.json"
MAX_REPORTS = 10_000

_ROLES = ("unit", "name", "group")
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
    table = _table_of(job)
    if table is not None:
        named |= {
            role: table.measures[0].columns[role] for role in table.inferred if role in _ROLES
        }
    wanted = column.strip().casefold()
    role = next((role for role in _ROLES if str(named[role]).casefold() == wanted), None)
    if role is None and wanted in _ROLES and (wanted != "group" or roles["group"]):
        role = wanted  # the role's own name will do, where a publisher's layout hides the column's
    if role is None and (roles["group"] or "group" not in job.template.defaults()):
        known = ", ".join(f"'{name}'" for name in dict.fromkeys(named.values()) if name)
        if not known:
            raise InputError(f"--each takes the unit, name or group column, not '{column}'.")
        raise InputError(f"--each takes the unit, name or group column ({known}), not '{column}'.")
    values = job.given if role else job.given | {"group": column}
    origin = job.origin | {"each": role or "group"}
    job = make_job(job.template, values, job.formats, job.editions, origin)
    table = table if role else _table_of(job)
    by = "unit" if role in ("unit", "name") else "group"
    if table is not None and by in table.units:
        _check_count(table.units[by].nunique())
    return job


def _table_of(job: Job) -> Any:
    """The table as the run will read it, if we can know. Reading is quick beside the rest."""
    base = job.template.base
    if base is None or not job.settings.data:
        return None
    try:
        if base == QUARTILE_CERTAINTY:
            from reportkit.data.composite.read import read_composite

            return read_composite(job.settings)
        from reportkit.data.units import read_units

        return read_units(job.settings, periods=base == RANK_CHANGE)
    except InputError:  # the run says why, unless knowing the group settles it
        return None


def _check_count(reports: int) -> None:
    if reports > MAX_REPORTS:
        raise InputError(
            f"--each makes at most {MAX_REPORTS:,} reports, and this would be {reports:,}. "
            "Give it a column of groups."
        )


def make_each(job: Job, folder: Path, *, quiet: bool) -> Built:
    """Make whatever is missing or out of date, and then change the folder in one go."""
    check_free(folder, [*job.pages, NOTEBOOK, INDEX, SUMMARIES, MANIFEST], job.protected)
    if current := current_report(job, folder):
        files = {name: (folder / name).read_bytes() for name in current.outputs}
        main = Built(files, current, job)
    else:
        main = build(job, quiet=quiet)
    main, subjects = with_summaries(main)
    for name in subjects:
        if not inside(folder, name):
            raise InputError(f"{folder / name} is a link, which reportkit does not write through.")
        check_free(folder / name, [*job.pages, NOTEBOOK, MANIFEST])

    with scratch_folder() as scratch, drafting(folder, main.job.protected) as draft:
        jobs = focus_jobs(main, subjects, scratch)
        kept = {n: made for n, focus in jobs.items() if (made := current_report(focus, folder / n))}
        tasks = {n: partial(_make, focus, draft, n) for n, focus in jobs.items() if n not in kept}
        outcomes: dict[str, Manifest | Failure] = {**kept, **run_batch(tasks, quiet=quiet)}
        failures = {n: error for n, error in outcomes.items() if isinstance(error, Exception)}
        if failures and _would_lose(folder, main, failures):
            raise _failure(subjects, failures, f"{folder} was left as it was.")
        draft.add(main.files | {INDEX: index(main, subjects, outcomes)}, main.manifest)
        draft.publish(kept)
    if failures:
        show_privately(main.private)
        rest = f"The rest are listed in {folder / INDEX}, and another run will try only these."
        raise _failure(subjects, failures, rest)
    return main


def _make(job: Job, draft: Draft, name: str, kernel: Kernel) -> Manifest:
    built = build(job, quiet=True, kernel=kernel)
    draft.add(built.files, built.manifest, name)
    return built.manifest


def _would_lose(folder: Path, main: Built, failed: Iterable[str]) -> bool:
    """Whether a batch with gaps would take the place of anything but an earlier try at itself."""
    previous = read_manifest(folder)
    if previous is None:
        return False
    is_same = all(previous.outputs.get(n) == digest(main.files[n]) for n in (NOTEBOOK, SUMMARIES))
    return not is_same or any(read_manifest(folder / name) for name in failed)


def with_summaries(built: Built) -> tuple[Built, dict[str, Subject]]:
    """The main report with the file that the others read, and their subjects by subfolder."""
    job = built.job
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
    # So that an author's `text` finds the main report's results and passages in the others.
    results = [block["values"] | block["printed"] for block in blocks if block["kind"] == "results"]
    summaries["printable"] = {name: value for values in results for name, value in values.items()}
    summaries["passages"] = [output[said.MIME] for output in outputs if said.MIME in output]
    subjects = _subjects(table["columns"], job.origin["each"])
    reports = {name: subject.value for name, subject in subjects.items()}
    files = built.files | {SUMMARIES: json.dumps(summaries).encode()}
    manifest = built.manifest.model_copy(update={"reports": reports})
    return replace(built, files=files, manifest=manifest), subjects


def _subjects(ranks: Mapping[str, list[Any]], role: str) -> dict[str, Subject]:
    by, shown = ("group", "group") if role == "group" else ("unit", "name")
    if by not in ranks:
        raise InputError(f"--each found no {by} column among the ranks. Set the {by} parameter.")
    pairs = zip(ranks[by], ranks.get(shown, ranks[by]), strict=True)
    labels = {str(value): str(label) for value, label in pairs if value not in (None, "")}
    _check_count(len(labels))
    slugs = {value: _slug(label if role == "name" else value) for value, label in labels.items()}
    uses, namesakes = Counter(slugs.values()), Counter(labels.values())
    subjects = {}
    for value, label in sorted(labels.items(), key=lambda pair: (_slug(pair[1]), pair)):
        slug = slugs[value]
        if uses[slug] > 1 or _RESERVED.fullmatch(slug):
            slug = f"{slug or by}--{digest(value.encode())[:8]}"
        if namesakes[label] > 1:
            label = f"{label} ({value})"
        subjects[f"{REPORTS}/{slug}"] = Subject(value, label)
    return subjects


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower())[:60].strip("-")


def focus_template() -> Template:
    return Template.read(FOCUS, built_in=True)


def focus_jobs(main: Built, subjects: Mapping[str, Subject], scratch: Path) -> dict[str, Job]:
    """They read the main report's summaries from a copy in `scratch`."""
    job, template, summaries = main.job, focus_template(), scratch / Path(SUMMARIES).name
    with explained("write", summaries):
        summaries.write_bytes(main.files[SUMMARIES])
    imprint = job.settings.model_dump(include=set(IMPRINT_NAMES), exclude_defaults=True)
    by = "group" if job.origin["each"] == "group" else "unit"
    shared = imprint | {"summaries": str(summaries.absolute()), "by": by}
    return {
        name: make_job(template, shared | {"focus": subject.value}, job.formats, job.editions)
        for name, subject in subjects.items()
    }


def index(built: Built, subjects: Mapping[str, Subject], outcomes: Mapping[str, Any]) -> bytes:
    from reportkit.publish.html import index_page

    job, entries = built.job, []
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


def _failure(
    subjects: Mapping[str, Subject], failures: Mapping[str, Failure], then: str
) -> Failure:
    lines = [f"{subjects[name].label}: {error}" for name, error in list(failures.items())[:3]]
    if len(failures) > 3:
        lines.append(f"And {len(failures) - 3:,} more.")
    kind = InputError if all(isinstance(e, InputError) for e in failures.values()) else RunError
    opening = f"{len(failures):,} of {len(subjects):,} reports could not be made. {then}"
    return kind("\n".join([opening, *lines]))
