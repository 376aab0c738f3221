"""The reproductions: each is a template, a report file and a short notebook of checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportkit.bundled import INPUTS, TEMPLATES
from reportkit.papers.sources import SOURCES, fetch
from reportkit.parameters import EXPECTED_RANK, QUARTILE_CERTAINTY, RANK_INTERVALS
from reportkit.parameters.report_file import read_report_file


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
