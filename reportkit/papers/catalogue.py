"""The reproductions, and their data files, which we may not ship."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportkit.bundled import INPUTS, TEMPLATES
from reportkit.errors import InputError
from reportkit.parameters import EXPECTED_RANK, QUARTILE_CERTAINTY, RANK_INTERVALS
from reportkit.parameters.report_file import read_report_file

HOST = "https://raw.githubusercontent.com/"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class SourceFile:
    publisher: str
    sha256: str
    path: str  # pinned to a commit

    @property
    def url(self) -> str:
        return HOST + self.path

    def __str__(self) -> str:
        return f"It was published by {self.publisher}. Its SHA-256 checksum is {self.sha256}."


SOURCES = {
    "hfea_clinics_1995.RData": SourceFile(
        "the UK's HFEA, as transcribed in the R package bayesianBiostatUZH",
        "d144cde29154ca11109bf0d7630ea478923f74f19f28d0487b94acbdab61778a",
        "xijin-chen/19Bayesian_JournableClub/8d9c822744d19067b498057e72676409abbb0e1e/"
        "bayesianBiostatUZH/data/clinic.RData",
    ),
    "chr_2010_national.xlsx": SourceFile(
        "County Health Rankings, University of Wisconsin: the 2010 national data",
        "f1321f6f4e3e9cf3ee58584a4ae24ea08a69f44cd5d4b4b8cc5e0f71e4a2c74b",
        "18kimn/ggdubois/43ce5e71e4a95aaff0d2da8707014a3769a6421e/"
        "data-raw/raw/2010%20County%20Health%20Rankings%20National%20Data.xlsx",
    ),
    "chr_2011_demographics.csv": SourceFile(
        "County Health Rankings, University of Wisconsin: the 2011 additional measures",
        "ce8aca8d0ceaa1500299aabaf5b162fe43c071b1c5b704817a0a7eed4e878507",
        "cbuschnotes/practicum2/80c11c62549c9a1b78d679cc0a4a8d8249134c94/"
        "data/county/2011Additional%20Measure%20Data.csv",
    ),
    "nchs_urban_rural.xlsx": SourceFile(
        "the US National Center for Health Statistics: its 2013 urban-rural codes",
        "7aeb6ec304f3d4945caad2c8ac06f3e35b93a1ebcd5baa3050b79079c0aacdae",
        "aaronk4848/UrbanRural/3fe4f7eeb16d429def1eafa158f742908af08b84/NCHSURCodes2013.xlsx",
    ),
    "wonder_deaths_by_age_1999_2010.txt": SourceFile(
        "CDC WONDER: deaths by county and age group, 1999 to 2010",
        "fffa199e805cdfa351599c445caec339639dff51a39da51f3daeefaf859e0388",
        "ClimateImpactLab/acp-impacts/0af41cd4bf9d395cf3edad9366ef132e6696a483/"
        "mortality/cmf-age-1999-2010.txt",
    ),
}


def fetch(names: list[str]) -> dict[str, Path]:
    """Each file's path: in `REPORTKIT_DATA`, else in the user's cache, downloading if need be."""
    import pooch

    cache = pooch.os_cache("reportkit")
    folder = os.environ.get("REPORTKIT_DATA")
    found = {name: path for name in names if (path := _look_in(folder, name))}
    lacking, is_offline = [], False
    for name in (name for name in names if name not in found):
        source, why = SOURCES[name], f"could not be reached at {SOURCES[name].url}"
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
        try:
            if not is_offline or _is_intact(cache / name, name):
                path = pooch.retrieve(source.url, source.sha256, name, cache, None, downloader)
                found[name] = Path(path)
                continue
        except ValueError:
            why = "is gone: its address now gives a file that did not match its checksum"
        except OSError as error:
            answer = getattr(error, "response", None)
            is_offline = answer is None  # so the rest need not each wait for it
            if answer is not None:
                status = f"{answer.status_code} {answer.reason}"
                is_gone = answer.status_code in (404, 410)
                why = f"is gone: its address answers {status}" if is_gone else f"{why}: {status}"
        lacking.append(f"\n  {name} {why}\n    {source}")
    if lacking:
        raise InputError(
            "This reproduction needs data that reportkit may not ship. Save a copy of each file "
            f"under the name shown, in {cache} or in a folder that the environment variable "
            f"REPORTKIT_DATA names:{''.join(lacking)}"
        )
    return found


def _look_in(folder: str | None, name: str) -> Path | None:
    if not folder:
        return None
    root = Path(folder).expanduser().absolute()
    path = root / name if (root / name).is_file() else next(root.glob(f"*/{name}"), None)
    if path and not _is_intact(path, name):
        raise InputError(
            f"{path} is not the file that this reproduction was written for: its checksum "
            f"differs. Remove it, to have the right one downloaded. {SOURCES[name]}"
        )
    return path


def _is_intact(path: Path, name: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SOURCES[name].sha256


@dataclass(frozen=True)
class Reproduction:
    name: str
    template: str

    @property
    def checks(self) -> Path:
        """The notebook whose cells are appended to the template."""
        return TEMPLATES / "papers" / f"{self.name}.ipynb"

    def values(self) -> dict[str, Any]:
        """Its parameters, with the path of each file, which is downloaded on first use."""
        report_file = INPUTS / "papers" / f"{self.name}.yaml"
        text = report_file.read_text(encoding="utf-8")
        fetched = fetch([name for name in SOURCES if name in text])
        values = read_report_file(report_file, lambda name: str(fetched.get(name, INPUTS / name)))
        del values["template"]
        return values


REPRODUCTIONS = {
    name: Reproduction(name, template)
    for name, template in (
        ("dutch-ivf", EXPECTED_RANK),
        ("uk-ivf", RANK_INTERVALS),
        ("us-counties", QUARTILE_CERTAINTY),
    )
}
