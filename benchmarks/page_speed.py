"""How quickly a report's page answers a reader: python -m benchmarks.page_speed report.html

Each time is taken inside headless Chromium, from the event until the page has been laid out again.
It is processor time, which other work on the machine does not inflate.
"""

import shutil
import sys
from pathlib import Path
from statistics import median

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


def times(page: Page) -> dict[str, list[float]]:
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    def timed(script: str, argument: object) -> float:
        page.evaluate("cards.then(() => new Promise((done) => requestIdleCallback(done)))")
        before = spent()
        page.evaluate(script, argument)
        return spent() - before

    boxes = {"Search the table": "[data-units] input", "Find a unit": ".finder input"}
    found = {
        label: [timed(_TYPE, [selector, query]) for query in QUERIES]
        for label, selector in boxes.items()
    }
    return found | {"Open a card": [timed(_CHOOSE, at) for at in range(8)]}


def main(path: Path, repeats: int = 2) -> None:
    runs = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(repeats):
            page.goto(path.resolve().as_uri())
            runs.append(times(page))
    print(f"{path.stat().st_size / 1e6:.1f} MB; {hardware()}; the quickest of {repeats} visits\n")
    rows = []
    for label in runs[0]:
        each = [min(trials) for trials in zip(*(run[label] for run in runs), strict=True)]
        rows.append([label, *(f"{ms:.0f}" for ms in (each[0], median(each), max(each)))])
    print_table(["Action", "First (ms)", "Median (ms)", "Slowest (ms)"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
