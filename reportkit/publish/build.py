"""From a job to the bytes of its folder."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from threading import Thread

from reportkit.errors import InputError
from reportkit.publish.folder import check_free, write_folder
from reportkit.publish.imprint import Imprint
from reportkit.publish.job import NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, Recipe
from reportkit.publish.progress import Progress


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


def build(job: Job, *, quiet: bool, kernel: Kernel | None = None) -> Built:
    """Run the template, in a new kernel unless one is lent, and export it. Nothing is written."""
    recipe = Recipe.of(job)
    imprint = Imprint.from_settings(job.settings)
    with Progress(len(job.template.cells) + 3, quiet=quiet) as progress:
        with ExitStack() as stack:
            progress.step("Starting")
            home = None if job.template.built_in else job.template.path.parent
            kernel = kernel or stack.enter_context(Kernel(home))
            # These imports take as long as the kernel does to boot, and the exporters' can wait
            # for a moment when this process would be idle.
            with _without_unused_extras():
                from reportkit.publish.execute import execute
            loading = Thread(target=import_module, args=["reportkit.publish.export"])
            loading.start()
            stack.callback(loading.join)
            executed = execute(job, kernel, progress)
        from reportkit.publish.export import export
        from reportkit.publish.scrub import scrub

        progress.step("Typesetting")
        files, findings = export(scrub(executed, job, imprint), job)
    if changed := [n for n, sha in Recipe.of(job).inputs.items() if sha != recipe.inputs[n]]:
        raise InputError(f"{changed[0]} changed while the report was being made. Run it again.")
    return Built(files, Manifest(**recipe.model_dump(), **findings).listing(files))


@contextmanager
def _without_unused_extras() -> Iterator[None]:
    """Hide optional packages that papermill would import and we never use.

    jsonschema's grammar for web addresses alone takes as long as a small report's analysis.
    """
    hidden = [name for name in ("rfc3987_syntax", "pyarrow.fs") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            sys.modules.pop(name, None)
