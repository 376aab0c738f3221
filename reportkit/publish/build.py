"""From a job to the bytes of its folder."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from reportkit.errors import InputError
from reportkit.publish.folder import check_free, intact_outputs, write_folder
from reportkit.publish.imprint import Imprint
from reportkit.publish.job import NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, Recipe, read_manifest
from reportkit.publish.progress import Progress
from reportkit.publish.scrub import scrub
from reportkit.publish.terminal import show_privately


@dataclass(frozen=True)
class Built:
    files: dict[str, bytes]
    manifest: Manifest


def make_report(job: Job, folder: Path, *, quiet: bool, kernel: Kernel | None = None) -> Manifest:
    """Build a report and write its folder."""
    check_free(folder, [*job.pages, NOTEBOOK, MANIFEST], job.protected)
    built = build(job, quiet=quiet, kernel=kernel)
    write_folder(folder, built.files, built.manifest, job.protected)
    return built.manifest


def current_report(job: Job, folder: Path) -> Manifest | None:
    """The folder's manifest, if the folder holds just what the job would make."""
    manifest = read_manifest(folder)
    if not (manifest and manifest.is_unedited and manifest.follows(Recipe.of(job))):
        return None
    return manifest if intact_outputs(folder, manifest) == set(manifest.outputs) else None


def build(job: Job, *, quiet: bool, kernel: Kernel | None = None) -> Built:
    """Run the template, in a new kernel unless one is lent, and export it. Nothing is written."""
    recipe = Recipe.of(job)
    imprint = Imprint.from_settings(job.settings)
    with Progress(len(job.template.cells) + 3, quiet=quiet) as progress:
        with ExitStack() as stack:
            progress.step("Starting")
            kernel = kernel or stack.enter_context(Kernel(job.template.home))
            # These imports happen while the kernel boots, and the exporters' while it works.
            import_papermill()
            from reportkit.publish.execute import executing

            with executing(job, kernel, progress) as running:
                from reportkit.publish.export import export

                executed = running.result()
        progress.step("Typesetting")
        files, findings = export(scrub(executed, job, imprint), job)
    show_privately(progress.private)
    if changed := [n for n, sha in Recipe.of(job).inputs.items() if sha != recipe.inputs[n]]:
        raise InputError(f"{changed[0]} changed while the report was being made. Run it again.")
    return Built(files, Manifest(**recipe.model_dump(), **findings).listing(files))


@cache
def import_papermill() -> None:
    """Without two optional packages that it would load and we never use.

    One, jsonschema's grammar of web addresses, takes as long as a small report's whole analysis.
    """
    hidden = [name for name in ("rfc3987_syntax", "pyarrow.fs") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("papermill")
    finally:
        for name in hidden:
            del sys.modules[name]
