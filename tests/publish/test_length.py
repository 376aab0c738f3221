"""Two real reports are short, plain and of one mind. The scorecard has a file of its own."""

import re

from reportkit.blocks import Figure, Table
from reportkit.publish.edition.document import Contents, compose
from tests.publish.samples import JARGON, cells_of, html, notebook, pages, pdf


def published(blocks_of, template, **parameters):
    undrawn = ("changes", "real_beside_chance", "histories")  # of the audit edition
    edits = {f"figures.{name}(result)": "None" for name in undrawn}
    executed = notebook(*cells_of(blocks_of, template, edits=edits, draws=200, **parameters))
    return executed, compose(Contents.read(executed), "publish", interactive=True)


def column(table, label):
    return next(each.cells for each in table.columns if each.label.startswith(label))


def test_the_dutch_clinics_take_three_pages_with_one_verdict_and_interval_each(blocks_of):
    executed, document = published(blocks_of, "rank-intervals")
    words = " ".join(printed := pages(pdf(executed)))
    assert len(printed) <= 3 and len(words.split()) <= 700 and not JARGON.search(words)

    (table,), (chart,), cards = document.all(Table), document.all(Figure), document.cards
    assert sum(each.shows_ranks for each in table.columns if not each.explained_in) == 1
    assert sum("worse" in result for result in column(table, "Result")) == 4
    assert document.headline.startswith("4 of the 13") and "4 came out worse" in chart.headline
    rows = zip(table.units, column(table, "Result"), column(table, "Could be"), strict=True)
    for unit, result, interval in rows:
        said = cards.sentences[cards.units.index(unit)]
        assert f"is {result.replace('no clear difference', 'not clearly different')} " in said
        assert re.search(r"from {}\w\w to {}\w\w".format(*interval.split(" to ")), said)


def test_new_york_s_ten_years_take_fifteen_screens_with_one_answer(blocks_of, shared, visit):
    roles = {"unit": "facility_id", "name": "hospital", "period": "period", "better": "lower"}
    roles |= {"events": "deaths", "trials": "cases", "noun": "hospital"}
    data = str(shared / "data/providers/ny_cabg_2010_2019.csv")
    executed, document = published(blocks_of, "rank-change", data=data, **roles)
    (table,) = document.all(Table)
    changed = sum(result in ("improved", "worsened") for result in column(table, "Result"))
    assert changed == len(re.findall(r"\b1 (?:of 41 hospitals )?clearly", document.headline))

    page = visit(html(executed), width=390, height=720)
    chart = page.locator("figure img")
    chart.scroll_into_view_if_needed()
    assert chart.evaluate("async img => (await img.decode(), img.naturalWidth)") < 390  # not shrunk
    assert page.evaluate("document.body.scrollHeight") <= 15 * 720
    assert not re.search(f"{JARGON.pattern}|likeliest", page.inner_text("main"))
