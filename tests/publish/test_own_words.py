"""An author's `text` and `omit`, on notebooks that have already run."""

import re
from pathlib import Path

import nbformat
import pytest

from reportkit.blocks import (
    PASSAGES_MIME,
    Cards,
    Figure,
    Heading,
    KeyFigures,
    Prose,
    Results,
    Table,
    Title,
)
from reportkit.bundled import TEMPLATES
from reportkit.commands.starter import starter_for
from reportkit.errors import InputError
from reportkit.parameters import TEMPLATE_NAMES, Parameters
from reportkit.publish.edition.author_file import MAX_BYTES, name_of, places_in, read_text
from reportkit.publish.edition.data_files import figures_of
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.parts import Section, read_cell
from reportkit.publish.edition.sections import section_names
from reportkit.publish.request.template import EDITIONS
from reportkit.text.paragraph import Paragraph, mark
from tests.publish.samples import (
    HOSTILE,
    SVG,
    cells_of,
    figure,
    html,
    league,
    notebook,
    pages,
    pdf,
    shows,
    text,
)

FOREWORD = "# Foreword\n\nThe café’s “{{ units }}” clinics – all of them.\n"


@pytest.fixture
def cells(blocks_of, _ran={}):  # noqa: B006 - one run serves every test
    """The example of rank-intervals: its blocks, under the headings of its Markdown."""
    if not _ran:
        _ran["cells"] = cells_of(blocks_of, "rank-intervals", draw=False, draws=200)
    return _ran["cells"]


def edition(cells, name="publish", **imprint):
    return compose(Contents.read(notebook(*cells, **imprint)), name, interactive=True)


def headings(document):
    return [section.text for section in document.all(Section)]


def saved(tmp_path, content):
    (tmp_path / "words.md").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_text(tmp_path / "words.md")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    assert saved(tmp_path, FOREWORD.replace("\n", ending).encode(encoding)) == FOREWORD


def test_headings_in_any_style_name_places_and_code_names_none():
    markdown = "FINDING\n===\nA\n\n# **Table Halves:** #\nB\n# commentary\n```\n# x {{ y }}\n```"
    places = places_in(markdown)
    assert [place.name for place in places] == ["finding", "table.halves", "commentary"]
    assert not any(place.names for place in places)


def test_an_indented_paragraph_is_prose_with_its_numbers():
    (place,) = places_in("# foreword\n\tAll {{ units }}.\n\n    More.")
    assert [node["tag"] for node in place.nodes] == ["p", "p"] and place.names == ("units",)


def test_a_no_break_space_still_makes_a_heading(tmp_path):
    assert len(places_in(saved(tmp_path, "# foreword\nA\n#\u00a0finding\nB"))) == 2


def test_comments_are_never_published(tmp_path):
    kept = saved(
        tmp_path,
        "<!-- a\n# secret -->\n# foreword\n```x``` Hi <!-- secret -->\n~~~\n<!-- b -->\n~~~",
    )
    assert "secret" not in kept and "<!-- b -->" in kept


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# forword\nHi", "Did you mean 'foreword'"),
        ("# Our view\nHi", "For a heading of your own inside one, use ##"),
        ("Hi\n# foreword", "starts with 'Hi', which is in no place"),
        ("# foreword\nHi\n\n#finding\nHo", "a space after the # of #finding"),
        ("# finding\nA\n# Finding\nB", "two headings 'Finding'"),
        ("# finding\n{{ 7*7 }}", "name in braces"),
        ("# finding\n{{ units.__class__ }}", "name in braces"),
        ("# finding\n|a|\n|-|\n|1|", "takes only words"),
        ("# finding\nA <!-- B", "no closing -->"),
        ("# foreword\nA <!— private —>", "made a dash of its hyphens"),
        ("# Our: foreword\nHi", "no known place in 'Our: foreword'"),
        ("# simulated\nReal data", "cannot replace 'simulated'"),
        ("# promise.calibrated\nExact.", "how sure a rank"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00\xdf\xa4\xd2lZ\x01", "not plain text"),
        pytest.param("#" * (MAX_BYTES + 1), "over 200,000 bytes", id="large"),
    ],
)
def test_a_fault_in_the_file_is_named_before_anything_runs(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        saved(tmp_path, content)


@pytest.mark.parametrize(
    ("markdown", "message"),
    [
        ("# foreword\n{{ unitz }}", "Did you mean 'units'"),
        ("# foreword\n{{ config }}", "It has: units, "),
        ("# foreword\n{{ name }}", "only the separate reports"),
        ("# figure.against-average\na\n\nb\n\nc\n\nd", "room for 3"),
        ("# key-figures.measure\n13", "pairs of paragraphs"),
    ],
)
def test_a_fault_that_only_the_run_shows_is_named(cells, markdown, message):
    with pytest.raises(InputError, match=message):
        edition(cells, text=markdown)


def test_sections_stand_in_their_places_whatever_their_order_in_the_file(cells):
    markdown = "# recommendations\nR\n## Soon\nS\n# limitations\nL\n# commentary\nC\n" + FOREWORD
    for name in EDITIONS:
        found = headings(edition(cells, name, text=markdown))
        assert found[:2] == ["Foreword", "Commentary"]
        method = found.index("About the data and the method")
        assert found[method - 3 : method] == ["Limitations", "Recommendations", "Soon"]
    assert edition(cells, text=markdown).all(Section)[-2].level == 3


def test_the_finding_is_replaced_and_only_the_audit_shows_what_it_was(cells):
    executed = notebook(*cells, text="# finding\n{{ rankability }} of *{{units}}*.\n\n- Two")
    usual = edition(cells).prose("finding")
    for name in EDITIONS:
        page = html(executed, name)
        assert "<p>91% of <em>13</em>.</p><p>• Two</p>" in page
        assert [words in page for words in usual] == [name == "audit"] * len(usual)
    assert compose(Contents.read(executed), "audit", interactive=False).headline == "91% of 13."


def test_the_starter_changes_nothing_and_each_of_its_places_works(cells, tmp_path):
    start = starter_for(Contents.read(notebook(*cells)), "rank-intervals")
    assert saved(tmp_path, start) == ""
    places = re.findall(r"^# (.+)", start, re.MULTILINE)
    assert {"foreword", "finding", "league", "figure.against-average", "method.calibrated"} < set(
        places
    )
    assert {"1: contenders", "2: contenders"} < set(places) and "league-table," not in start
    names = " ".join(re.findall(r"^  (\{\{ \w+ \}\})", start, re.MULTILINE))
    for place in places:
        room = 1 if place in ("league-table.heading", "who-differs") else 2
        contents = Contents.read(notebook(*cells, text=f"# {place}\n" + f"Mine {names}\n\n" * room))
        shown = (compose(contents, name, interactive=False) for name in EDITIONS)
        parts = (part for each in shown for part in (each.title, *each.all(object), *each.datasets))
        assert any("Mine 13 " in str(getattr(p, "words", None) or p) for p in parts), place
        assert not contents.remarks


def test_one_paragraph_replaces_a_caption_or_headline_and_more_replace_the_rest(cells):
    usual = edition(cells)
    short = edition(cells, text="# league\nOurs\n# figure.against-average\nLook")
    (table, *_), (chart, *_) = usual.all(Table), usual.all(Figure)
    assert short.all(Table)[0] == table.model_copy(update={"caption": "Ours"})
    assert short.all(Figure)[0] == chart.model_copy(update={"headline": "Look"})
    key, *notes = edition(cells, text="# league\nOurs\n\nA\n\nB").all(Table)[0].notes
    assert key == table.notes[0] and notes[:2] == ["A", "B"]


def test_a_sentence_is_replaced_inside_its_paragraph_and_a_promise_outlives_its_passage(cells):
    inner = edition(cells, text="# method.calibrated\nWe shrink.").prose("body")
    assert any(words.startswith("We shrink. We draw 200") for words in inner)
    *_, ours, promise = edition(cells, text="# method.ranks\nWe rank.").prose("body")
    assert ours == "We rank." and promise.startswith("It is made to hold")


def test_a_replaced_passage_is_replaced_on_the_cards_too(cells):
    usual, ours = (edition(cells, text=words).cards for words in ("", "# case-mix\nAge matters."))
    assert isinstance(ours, Cards) and "case mix" in usual.caveats[0]
    assert ours == usual.model_copy(update={"caveats": ["Age matters.", *usual.caveats[1:]]})


@pytest.fixture
def indicators():
    """As in a scorecard, where one passage captions each indicator's table."""
    blocks = [Heading(text="Each indicator")]
    for number, name in enumerate(("30-day deaths", "90-day deaths"), 1):
        caption = Paragraph(mark("league", f"Ranked on {name}"))
        table = league(["a", "b"]).model_copy(update={"caption": caption})
        blocks += [Heading(text=f"{number}. {name}", level=3), table]
    return [shows(*blocks)]


@pytest.mark.parametrize(
    ("markdown", "captions"),
    [
        ("# 90-Day deaths: league\nB", ["Ranked on 30-day deaths", "B"]),
        ("# main: 1: league\nA", ["A", "Ranked on 90-day deaths"]),
        ("# 30-day-deaths: league\nA\n# all: league\nAny", ["A", "Any"]),
    ],
)
def test_one_appearance_of_a_passage_is_replaced_alone(indicators, markdown, captions):
    assert [table.caption for table in edition(indicators, text=markdown).all(Table)] == captions


def test_words_for_one_indicator_never_stand_for_the_others(indicators):
    both = "'# 30-day-deaths: league' and '# 90-day-deaths: league'"
    with pytest.raises(InputError, match=f"says different things.*{both}"):
        edition(indicators, text="# league\nRanked on deaths within a month")
    with pytest.raises(InputError, match=f"does not stand there.*{both}"):
        edition(indicators, text="# falls: league\nFalls")
    start = starter_for(Contents.read(notebook(*indicators)), "scorecard")
    assert "# 90-day-deaths: league\n<!-- Ranked on 90-day deaths -->" in start


def test_an_indicator_that_starts_with_a_number_can_be_left_out(indicators):
    left = edition(indicators, omit=["30-day deaths"])
    assert headings(left) == ["Each indicator", "2. 90-day deaths"]
    assert not edition(indicators, omit=["each-indicator"]).body


@pytest.mark.parametrize("elsewhere", [[], [Heading(text="Top"), league(["a"])]])
def test_league_tables_cannot_go_in_twos_or_in_favour_of_an_excerpt(elsewhere):
    own = [shows(Heading(text="Tables"), league(["a", "b"]), league(["a", "b"]), *elsewhere)]
    with pytest.raises(InputError, match="gives each rank's interval"):
        edition(own, omit=["tables"])


def test_a_section_about_ranks_may_still_be_named_where_no_ranks_are_shown():
    own = [shows(Title(title="T", ranked=False)), text("## Tiers\nA", "ranks"), text("## B\nC")]
    assert headings(edition(own, omit=["tiers"])) == ["B"]


def test_the_starter_gives_both_of_two_equal_key_figures():
    count, *kinds = (
        Paragraph(mark("key-figures.scorecard", t)) for t in ("16", "alerts", "better")
    )
    shown = shows(KeyFigures(figures=[(count, kind) for kind in kinds]))
    start = starter_for(Contents.read(notebook(shown)), "scorecard")
    assert "<!-- 16\n\nalerts\n\n16\n\nbetter -->" in start


def test_any_finding_has_a_headline_and_a_units_report_keeps_its_own():
    own = [shows(Prose(style="finding", paragraphs=["Old", "Rest"]))]
    assert edition(own, text="# headline\nNew").prose("finding") == ["New", "Rest"]
    assert edition(own, text="# headline\nNew", batch="each").headline == "Old"
    assert edition(own, text="# each: headline\nNew", batch="each").headline == "New"


def test_words_with_nowhere_to_go_are_reported(cells):
    contents = Contents.read(notebook(*cells, text="# figure.map\nA\n# headline\nB\n# finding\nC"))
    assert "under figure.map and headline are not shown" in contents.remarks[-1]


def test_a_template_of_ones_own_takes_words_which_stay_text(tmp_path):
    (tmp_path / "secret.txt").write_text("hidden away")
    values = {f"v{n}": value for n, value in enumerate([*HOSTILE, 12345, 0.012345, True])}
    names = " ".join(f"{{{{ {name} }}}}" for name in values)
    markdown = (
        f"# foreword\n{names}\n\n<script>alert(2)</script> {{% include 'x' %}} "
        f"![a picture]({tmp_path}/secret.txt) [b](javascript:alert(3))\n"
        "# finding\n[Mine](https://example.org)\n# title\nT"
    )
    blocks = Title(title="Old"), Prose(style="finding", paragraphs=["Old"]), Results(values=values)
    executed = notebook(shows(*blocks, tags=["summary"]), shows(figure()), text=markdown)
    page, (printed,) = html(executed), pages(pdf(executed))
    assert not re.search(r"<script>alert|<img src=x|href=.javascript|hidden away|\bOld\b", page)
    for words in (*HOSTILE, "12,345 0.0123 yes", "{% include 'x' %}", "Mine", "The results"):
        assert words in printed


def test_a_picture_is_shown_only_if_it_lies_beside_the_text_file(tmp_path):
    (folder := tmp_path / "words").mkdir()
    for path in (folder / "chair.svg", tmp_path / "above.svg"):
        path.write_text(SVG)
    (folder / "ours.md").write_text("# foreword\n![The chair](chair.svg)\n\n![Far](../above.svg)")
    imprint = Imprint.from_settings(Parameters(text=folder / "ours.md"))
    executed = notebook(shows(Title(title="T")), **imprint.model_dump())
    assert re.findall(r'<img [^>]*alt="(.*?)"', html(executed)) == ["The chair"]
    assert "so not ../above.svg" in Contents.read(executed).remarks[0]


def test_a_name_that_reads_like_a_passage_is_not_taken_for_it():
    said = Paragraph(f"It is so. {mark('case-mix', 'It is so.')}")
    assert edition([shows(Prose(paragraphs=[said]))], text="# case-mix\nOurs.").prose("body") == [
        "It is so. Ours."
    ]


def test_a_notebook_that_an_earlier_release_stored_can_be_reworded():
    stored = shows(Prose(paragraphs=["We shrink. We draw.", "We rank."]))
    passages = {"method.ranks": ["We shrink. We draw."], "method.calibrated": ["We shrink."]}
    stored["outputs"][0]["data"][PASSAGES_MIME] = passages
    reworded = edition([stored], text="# method.calibrated\nOurs.")
    assert reworded.prose("body") == ["Ours. We draw.", "We rank."]


def test_every_place_of_an_earlier_release_can_still_be_named(tmp_path):
    for name in (Path(__file__).parent / "fixtures" / "places-in-0.2.0.txt").read_text().split():
        assert saved(tmp_path, f"# {name}\nOurs."), name


def test_a_question_and_a_figure_need_no_label_though_an_answer_or_prose_echoes_them(cells):
    markdown = "# exercise.policy\nWhy?\n# figure.choice-of-method\nLook"
    usual, ours = edition(cells, "teach"), edition(cells, "teach", text=markdown)
    assert set(ours.prose("body")) - set(usual.prose("body")) == {"Why?"}
    assert "Look" in [chart.headline for chart in ours.all(Figure)]


def test_labels_and_sections_of_an_earlier_release_stop_no_run(indicators):
    caption = Paragraph(mark("policy.key", "Key"))
    detail = Heading(text="30-day deaths, in detail", level=3), Prose(paragraphs=[caption])
    markdown = "# 30-day-deaths: policy.key\nA\n# 90-day-deaths: policy.key\nB\n# 3: league\nC"
    cells = [*indicators, shows(*detail)]
    contents = Contents.read(notebook(*cells, text=markdown, omit=["what-borrowing-changes"]))
    assert compose(contents, "publish", interactive=True).prose("body") == ["A"]
    assert "90-day-deaths: policy.key and 3: league are not shown" in contents.remarks[0]


def test_any_section_can_go_but_the_one_with_the_intervals(cells):
    usual = edition(cells, "teach")
    names = section_names(Contents.read(notebook(*cells)).cells)
    for name in set(names) & set(map(name_of, headings(usual))):
        if name == "league-table":
            with pytest.raises(InputError, match="gives each rank's interval"):
                edition(cells, omit=[name])
            continue
        document = edition(cells, "teach", omit=[name.upper()])
        assert len(headings(document)) < len(headings(usual)), name
        assert document.summary == usual.summary
        assert document.all(Table)[0].units == usual.all(Table)[0].units


def test_an_omitted_section_takes_its_figures_and_its_entry_with_it(cells):
    executed = notebook(*cells, omit=["Who stands out?"], include=["how-sure"])
    contents = Contents.read(executed)
    documents = [compose(contents, name, interactive=True) for name in EDITIONS]
    assert not {"funnel", "against-average"} & {chart.name for chart in figures_of(documents)}
    page = html(executed)
    assert "Who stands" not in page and "Figure 1." in page
    assert all(f'id="{anchor}"' in page for anchor in re.findall(r'href="#([\w-]+)"', page))


def test_an_unknown_section_is_refused_with_the_list(cells):
    with pytest.raises(
        InputError, match=r"Did you mean 'exercises'.* league-table, who-stands-out"
    ):
        edition(cells, omit=["excercises"])


def test_sections_with_commas_or_for_other_data_can_be_named():
    own = [
        text("# Title\n## Joined, left\nA\n### Inner\nB\n## Kept\nC"),
        shows(source="section('On the map')"),
        shows(Heading(text="1. North", level=3), league(["a", "b"])),
        shows(Heading(text="South", level=2), league(["a", "b"])),
    ]
    omit = ["Joined", "left", "on-the", "north"]
    assert headings(edition(own, omit=omit)) == ["Kept", "South"]


def test_the_manual_names_sections_that_the_templates_have():
    manual = (Path(__file__).parents[2] / "docs" / "your-own-report.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `?([\w-]+)`? \| (`.+) \|$", manual.split("## Choosing")[1], re.M))
    for template in TEMPLATE_NAMES:
        source = nbformat.read(TEMPLATES / f"{template}.ipynb", 4).cells
        documented = re.findall(r"`([\w-]+)`", rows[template] + rows["All"])
        documented += ["what-can-be-decided", *["on-the-map"] * (template != "scorecard")]
        names = section_names(list(map(read_cell, source)))
        names += ["exercises"] * ('section("Exercises"' in str(source))  # named once it has run
        assert set(documented) <= set(names)
