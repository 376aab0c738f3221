"""On real tables, each unit is found first by every name that it goes by."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import reportkit
from reportkit.blocks import Title
from reportkit.parameters.report_file import read_report_file
from reportkit.present.views.build import release_of
from reportkit.present.views.cards import cards
from reportkit.publish.html.exporter import index_page
from tests.publish.samples import html, notebook, shows

REPORT_FILES = Path(__file__).parents[1] / "data" / "report_files"
CODES = {"Iowa": "IA", "Indiana": "IN", "Oregon": "OR", "Virginia": "VA", "New York": "NY"}
# `best` starts with `exact` and then reads every unit, which is too slow to ask of thousands.
ASK = """async (queries) => {
  const { search, data } = await cards, step = Math.ceil(queries.length / 400);
  return queries.map((query, at) => {
    const [first] = at % step ? search.exact(query) : search.best(query);
    return [data.units[first], data.units[search.only(query)]];
  });
}"""


def ranking_of(table, shared):
    quick = {"draws": 200, "method": "published", "better": "lower"}
    if table == "clinics":
        roles = {"unit": "clinic", "events": "pregnancies", "trials": "cycles"}
        return reportkit.rank(shared / "data/papers/dutch_ivf_2004.csv", **roles, **quick)
    if table == "new_york":
        roles = {"unit": "facility_id", "name": "hospital", "group": "region", "period": "period"}
        roles |= {"events": "deaths", "trials": "cases", "noun": "hospital"}
        return reportkit.rank(shared / "data/providers/ny_cabg_2010_2019.csv", **roles, **quick)
    if table == "councils":
        rows = pd.read_csv(shared / "data/providers/north_west_deprivation.csv").assign(se=1)
        roles = {"unit": "area_code", "name": "area", "estimate": "deprivation_score", "se": "se"}
        return reportkit.rank(rows, noun="council", smoothed=False, **roles, **quick)
    values = read_report_file(REPORT_FILES / f"{table}.yaml")
    del values["template"]
    return reportkit.rank(**values | quick)


def names_for(shown):
    """Each way to ask for a unit, and the ids of all who answer to it."""
    owners = defaultdict(set)
    rows = zip(shown.units, shown.names, shown.groups, shown.formerly, strict=True)
    for unit, name, group, formerly in rows:
        bare = name.removesuffix(f" ({unit})").removesuffix(f" ({group})")
        asked = [unit, name, bare, *filter(None, formerly.split("; "))]
        asked += [f"{shown.noun} {bare}", f"{bare} {group}"]
        if county := re.fullmatch(rf"(.+), ({'|'.join(CODES)})", bare):
            asked.append(f"{county[1]}, {CODES[county[2]]}")
        for query in asked:
            owners[query.lower().strip()].add(unit)
    return owners


@pytest.mark.parametrize(
    ("table", "unique", "shared_name"),
    [
        ("clinics", "clinic a", None),
        ("councils", "st. helens", None),
        ("new_york", "albany medical center", None),
        ("nci", "polk county, ia", None),
        ("cms", "scottsdale healthcare-shea medical center az", "memorial hospital"),
    ],
)
def test_every_unit_is_found_first_and_enter_never_chooses_between_equals(
    visit, shared, table, unique, shared_name
):
    shown = cards(release_of(ranking_of(table, shared), None))
    page, owners = visit(html(notebook(shows(shown)))), names_for(shown)
    found = dict(zip(owners, page.evaluate(ASK, list(owners)), strict=True))
    assert not {query: first for query, (first, _) in found.items() if first not in owners[query]}
    opened = {query: only for query, (_, only) in found.items() if only}
    assert not {query: only for query, only in opened.items() if {only} != owners[query]}
    assert len(opened) >= 0.98 * sum(len(ids) == 1 for ids in owners.values())

    box, card = page.get_by_role("searchbox"), page.get_by_role("dialog")
    if shared_name:
        box.fill(shared_name)
        box.press("Enter")
        expect(page.locator(".offers a").first).to_be_focused()
        expect(card).to_be_hidden()
    box.fill(unique)
    box.press("Enter")
    expect(card.locator("h2")).to_contain_text(shown.names[shown.units.index(*owners[unique])])


def test_a_batch_s_index_finds_a_sheet_by_its_id(visit):
    entry = {"pages": ["report.html"], "headline": "Fine.", "is_corrected": False}
    entries = [
        entry | {"folder": n, "label": f"Ward {n}", "value": f"0{900 - n}"} for n in range(20)
    ]
    page = visit(
        index_page(notebook(shows(Title(title="All"))), entries, noun="ward", main_page="")
    )
    page.get_by_label("Search this table").fill("893")
    expect(page.locator("tbody th")).to_have_text(["Ward 7"])
