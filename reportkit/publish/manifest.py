"""`manifest.json`: what went into a report, what came out, and which files are ours."""

import json
import platform
from collections.abc import Mapping
from functools import cache, lru_cache
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

import reportkit
from reportkit.errors import InputError
from reportkit.publish.job import Job

MANIFEST = "manifest.json"
MAX_BYTES = 20_000_000
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "matplotlib", "seaborn"),
    *("papermill", "nbconvert", "typst", "xlsxwriter"),
)


class Recipe(BaseModel):
    """All that decides a report. Two reports with equal recipes are equal."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    template: str
    template_sha256: str
    origin: dict[str, str]
    editions: list[str]
    formats: list[str]
    given: dict[str, Any]
    parameters: dict[str, Any]
    seed: int | None
    versions: dict[str, str]
    inputs: dict[str, str]

    @classmethod
    def of(cls, job: Job) -> Self:
        seed = job.parameters.get("seed")
        return cls(
            template=job.template.name,
            template_sha256=digest(json.dumps(job.template.cells, sort_keys=True).encode()),
            origin=job.origin,
            editions=list(job.editions),
            formats=list(job.formats),
            given=job.public(job.given),
            parameters=job.public(job.parameters),
            seed=seed if isinstance(seed, int) else None,
            versions=versions(),
            inputs={name: _input_digest(Path(file)) for file, name in job.public_names.items()},
        )


class Manifest(Recipe):
    results: dict[str, Any] = {}
    headline: str = ""
    cautions: list[str] = []
    outputs: dict[str, str] = {}
    reports: dict[str, str] = {}  # a batch's subfolders, and the value that each is about
    checksum: str = ""  # of the rest, so that an edit to this file shows too

    def follows(self, recipe: Recipe) -> bool:
        return self.model_dump(include=set(Recipe.model_fields)) == recipe.model_dump()

    def listing(self, files: Mapping[str, bytes]) -> Self:
        outputs = {name: digest(files[name]) for name in sorted(files)}
        listed = self.model_copy(update={"outputs": outputs})
        return listed.model_copy(update={"checksum": listed._checksum()})

    @property
    def is_unedited(self) -> bool:
        return self.checksum == self._checksum()

    def to_bytes(self) -> bytes:
        return (json.dumps(self.model_dump(), indent=2) + "\n").encode()

    def _checksum(self) -> str:
        return digest(json.dumps(self.model_dump(exclude={"checksum"})).encode())


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it has none of ours."""
    path = folder / MANIFEST
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        return Manifest.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _input_digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"There is no file {path}.")
    try:
        state = path.stat()
        return _digest_when(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=64)
def _digest_when(path: Path, *_state: int) -> str:
    """Each of a batch's thousands of reports has the same input."""
    return digest_of_file(path)


@cache
def versions() -> dict[str, str]:
    # A checkout changes between releases, so the code's own hash stands beside its version.
    package = Path(reportkit.__file__).parent
    kinds = (".py", ".typ", ".css", ".js", ".j2")
    sources = sorted(path for path in package.rglob("*") if path.suffix in kinds)
    code = digest(b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in sources))
    ours = {"reportkit": version("reportkit-ranks"), "reportkit_code": code[:16]}
    return ours | {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES}
