"""The bar that names the step in hand."""

import re
import sys
from typing import Any, Self

from tqdm import tqdm

_INNER_BAR = re.compile(r"(?:([^\r\n]{0,60}?): +)?(\d{1,3})%\|[^\r\n]*")
_ANY_BAR = re.compile(r"\[\d\d:\d\d.*\]\s*$|\x1b\[A")


class Progress:
    """A bar on a terminal; elsewhere, such as in a log, a line for each step."""

    def __init__(self, total: int, *, quiet: bool = False) -> None:
        self._logged = not quiet and not sys.stderr.isatty()
        self._quiet = quiet
        self._step = ""
        self._bar = tqdm(
            total=total,
            disable=quiet or self._logged,
            leave=False,
            dynamic_ncols=True,
            bar_format="{percentage:3.0f}% |{bar:20}| {elapsed} {desc}",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._bar.close()

    def step(self, name: str) -> None:
        if self._logged and name != self._step:
            print(f"  {name}", file=sys.stderr, flush=True)
        self._step = name
        self._bar.set_description_str(name)

    def advance(self) -> None:
        self._bar.set_description_str(self._step, refresh=False)
        self._bar.update()

    def hear(self, text: str) -> None:
        """Take a cell's standard error: a tqdm bar joins ours, and a warning is passed on."""
        for label, percent in _INNER_BAR.findall(text)[-1:]:
            self._bar.set_description_str(f"{self._step}: {label} {percent}%".replace(":  ", ": "))
        lines = (line.rpartition("\r")[2] for line in text.replace("\r\n", "\n").split("\n"))
        for line in lines:
            if line.strip() and not self._quiet and not _ANY_BAR.search(line):
                self._bar.write(line, file=sys.stderr)
