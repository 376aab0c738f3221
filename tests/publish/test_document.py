import pytest

from reportkit.blocks import Heading, Prose, Table, Title
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.parts import AnswerSection, Code, Printed, Section
from tests.publish.samples import code, figure, full_report, notebook, output, shows, text


def edition(executed, name="publish", interactive=True):
    return compose(Contents.read(executed), name, interactive=interactive)


def headings(document):
    return [(section.level, section.text) for section in document.all(Section)]


def test_tags_choose_the_edition_and_empty_headings_vanish():
    report = full_report()
    common = ["Method", "League table", "Compare two", "Trend"]
    extras = {"publish": [], "audit": ["Checks"], "teach": ["Exercise"]}
    for name, extra in extras.items():
        document = edition(report, name)
        assert [title for _, title in headings(document)] == common + extra
        assert bool(document.all(Code)) == (name != "publish")
        assert bool(document.all(AnswerSection)) == (name == "teach")
    assert (2, "Compare two") not in headings(edition(report, interactive=False))


@pytest.mark.parametrize("outputs", [[], [Prose(paragraphs=["Found."])]])
def test_optional_cells_appear_only_if_their_code_shows_something(outputs):
    cells = [text("## Extra\n\nWords.", "optional"), shows(*outputs, tags=["optional"])]
    document = edition(notebook(*cells, text("## Method\n\nWords.")), "audit")
    assert ((2, "Extra") in headings(document)) == bool(document.all(Code)) == bool(outputs)


def test_a_summary_comes_first_but_its_code_stays_where_it_ran():
    finding = Prose(style="finding", paragraphs=["Found."])
    cells = text("## Step"), code("x = 1"), shows(finding, tags=["summary"], source="find()")
    document = edition(notebook(*cells), "audit")
    assert document.summary == [finding]
    assert document.body[-1] == Code("find()")
    assert document.headline == "Found."


def test_a_heading_over_only_empty_headings_vanishes_too():
    cells = text("## A\n### B"), code("1", "audit"), text("## C\n### D\nWords.")
    assert headings(edition(notebook(*cells))) == [(2, "C"), (3, "D")]


def test_levels_skip_none_and_anchors_are_distinct():
    cells = text("# Top\n#### Same\na\n# Same\nb"), shows(Heading(text="Same", level=3), figure())
    document = edition(notebook(*cells))
    assert document.title.title == "Top"
    assert [level for level, _ in headings(document)] == [2, 2, 3]
    assert len({section.anchor for section in document.all(Section)}) == 3


@pytest.mark.parametrize(
    ("shown", "imprint", "title"),
    [([Title(title="Block")], {"title": "Set"}, "Block"), ([], {"title": "Set"}, "Set")],
)
def test_the_title_block_outranks_the_setting_which_outranks_the_heading(shown, imprint, title):
    document = edition(notebook(text("# Heading\nWords."), shows(*shown), **imprint))
    assert (document.title.title, headings(document)) == (title, [])


def test_a_template_can_supply_the_source_that_the_user_did_not():
    cell = shows(Title(title="T", source="The file's own"))
    assert edition(notebook(cell)).imprint.source == "The file's own"
    assert edition(notebook(cell, source="Mine")).imprint.source == "Mine"


def test_simulated_data_say_so_though_the_notebook_forgets():
    assert edition(notebook(text("Hi"), simulated=True)).title.notice == "Simulated data"


def test_figures_are_numbered_within_an_edition():
    report = notebook(shows(figure("a"), tags=["audit"]), shows(figure("b")))
    assert list(edition(report).labels().values()) == ["Figure 1"]
    assert list(edition(report, "audit").labels().values()) == ["Figure 1", "Figure 2"]


def test_a_data_frame_gets_one_header_row_and_no_merged_cells():
    import pandas as pd

    frame = pd.DataFrame({"g": ["a", "a"], "h": ["<b>", "y"], "x": [1.5, -2.0]})
    grouped = frame.groupby(["g", "h"]).agg({"x": ["min", "max"]})
    shown = [output({"text/html": table._repr_html_()}) for table in (frame, grouped)]
    plain, nested = edition(notebook(code("", outputs=shown))).all(Table)
    assert [column.label for column in plain.columns] == ["g", "h", "x"]
    assert [column.numeric for column in plain.columns] == [False, False, True]
    assert {column.label: column.cells for column in nested.columns} == {
        "g": ["a", "a"],
        "h": ["<b>", "y"],
        "x, min": ["1.5", "-2.0"],
        "x, max": ["1.5", "-2.0"],
    }


def test_printed_text_loses_colour_codes_and_overwritten_lines_and_bare_objects_go():
    printed = {"output_type": "stream", "name": "stdout", "text": "1%\r\x1b[31mdone\x1b[0m\n"}
    objects = [output({"text/plain": plain}) for plain in ("[<matplotlib.lines.Line2D>]", "42")]
    document = edition(notebook(code("", outputs=[printed, *objects])))
    assert document.body == [Printed("done"), Printed("42")]


def test_code_stands_under_the_heading_that_it_displays():
    cell = shows(Heading(text="Case mix", level=2), figure(), source="case_mix()")
    document = edition(notebook(cell), "audit")
    assert [part.kind for part in document.body] == ["section", "code", "figure"]
