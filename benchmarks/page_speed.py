"""How quickly a report's page answers a reader: python -m benchmarks.page_speed report.html

Each time is taken inside headless Chromium, from the event until the page has been laid out again.
"""

import shutil
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import hardware, print_table

QUERIES = ["s", "sc", "scioto county", "saint", "39145", "lake ohio", "loving", "no such place"]
_TYPE = """async ([selector, query]) => {
  const input = document.querySelector(selector), start = performance.now();
  input.focus();
  input.value = query;
  input.dispatchEvent(new Event("input"));
  await cards;
  document.body.offsetHeight;
  return performance.now() - start;
}"""
_CHOOSE = """async (at) => {
  const id = (await cards).data.units[at], start = performance.now();
  await chooseUnit(id);
  document.body.offsetHeight;
  return performance.now() - start;
}"""


def times(page: Page) -> dict[str, list[float]]:
    page.evaluate("cards.then(() => null)")
    boxes = {"Search the table": "[data-units] input", "Find a unit": ".finder input"}
    found = {
        label: [page.evaluate(_TYPE, [selector, query]) for query in QUERIES]
        for label, selector in boxes.items()
    }
    return found | {"Open a card": [page.evaluate(_CHOOSE, at) for at in range(8)]}


def main(path: Path, repeats: int = 3) -> None:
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
