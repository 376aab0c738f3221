"""How quickly a report's page answers a reader: python -m benchmarks.page_speed report.html

Each time is taken inside headless Chromium, from the event until the page has been laid out again.
It is processor time, which other work on the machine does not inflate.
"""

import shutil
import sys
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import hardware, print_table

QUERIES = ["s", "sc", "scioto county", "saint", "39145", "lake ohio", "loving", "no such place"]
_TYPE = """async ([selector, query]) => {
  const input = document.querySelector(selector);
  input.value = query;
  input.dispatchEvent(new Event("input"));
  await cards;
  document.body.offsetHeight;
}"""
_CHOOSE = """async (at) => {
  await chooseUnit((await cards).data.units[at]);
  document.body.offsetHeight;
}"""


def times(page: Page, path: Path) -> dict[str, list[float]]:
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(path.resolve().as_uri())

    def spent() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    def timed(script: str, argument: object) -> float:
        page.evaluate("cards.then(() => new Promise((done) => requestIdleCallback(done)))")
        before = spent()
        page.evaluate(script, argument)
        return spent() - before

    page.evaluate("cards.then(() => document.body.offsetHeight)")
    opening = spent()
    boxes = {"Search the table": "[data-units] input", "Find a unit": ".finder input"}
    found = {
        label: [timed(_TYPE, [selector, query]) for query in QUERIES]
        for label, selector in boxes.items()
    }
    found["Open a card"] = [timed(_CHOOSE, at) for at in range(8)]
    return {"Open the page": [opening]} | found


def visit(path: Path, repeats: int) -> dict[str, list[float]]:
    """Return the milliseconds of each action's tries: the quickest of several visits."""
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program)
        runs = [times(browser.new_page(), path) for _ in range(repeats)]
    return {label: np.min([run[label] for run in runs], axis=0).tolist() for label in runs[0]}


def main(path: Path, repeats: int = 2) -> None:
    print(f"{path.stat().st_size / 1e6:.1f} MB; {hardware()}; the quickest of {repeats} visits\n")
    rows = (
        [label, *(f"{ms:.0f}" for ms in (each[0], median(each), max(each)))]
        for label, each in visit(path, repeats).items()
    )
    print_table(["Action", "First (ms)", "Median (ms)", "Slowest (ms)"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
