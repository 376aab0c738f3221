"""The publish edition in a reader's language, with everything else in English."""

import json
import os
import re
from html import unescape
from io import BytesIO
from zipfile import ZipFile

import pandas as pd
import pytest
from babel.messages import Catalog
from babel.messages.pofile import write_po
from pypdf import PdfReader

from reportkit import InputError
from reportkit.blocks import TRANSLATED_MIME, Cards, read_block, translation_in
from reportkit.commands.main import main
from reportkit.parameters import validate
from reportkit.parameters.languages import language_of, our_messages, remarks_on
from reportkit.present import figure
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from reportkit.text import for_readers, reason, say, sources, words
from reportkit.text.language import ENGLISH, TO_START_FROM, VALUE, speaking, spoken
from tests import catalogues
from tests.drawn import STATISTICS, drawn
from tests.publish.samples import cells_of, html, notebook, pages

pytestmark = pytest.mark.publish_only
SEEDS = range(*map(int, os.environ.get("REPORTKIT_SEEDS", "5 15").split()))
GREEK = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "αβψδεφγηιξκλμνοπϕρστθωςχυζΑΒΨΔΕΦΓΗΙΞΚΛΜΝΟΠΦΡΣΤΘΩΣΧΥΖ",
)


def po(path, messages):
    catalogue = Catalog(fuzzy=False)
    for message, translation in messages.items():
        catalogue.add(message, translation)
    with path.open("wb") as file:
        write_po(file, catalogue)
    return str(path)


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Every message in Greek letters, so that a Latin word has escaped translation."""

    def marked(form):
        return re.sub(
            rf"{VALUE.pattern}|(\w)", lambda m: m[2].translate(GREEK) if m[2] else m[0], form
        )

    every = {forms if forms[1:] else forms[0]: forms for forms in our_messages().values()}
    messages = {key: tuple(map(marked, f)) if f[1:] else marked(f[0]) for key, f in every.items()}
    path = tmp_path_factory.mktemp("made-up") / "el.po"
    return {"language": "el", "translations": po(path, messages)}


def escapes(text, *theirs):
    """The English words and numbers in a text, less the words of the author's own."""
    own = set(re.findall(r"[a-z]+", " ".join(map(str, theirs)).lower()))
    text = re.sub(r"[\w-]+\.(csv|xlsx|html|pdf|docx)\b", "", text.replace("\u200b", ""))
    found = re.finditer(r"[A-Za-z]{2,}|\d\.\d\d?\b", text)
    strays = {m[0]: text[max(m.start() - 30, 0) : m.end() + 30] for m in found}
    return {word: around for word, around in strays.items() if word.lower() not in own}


def told(block):
    """All that a block puts before a reader."""
    if block.kind == "dataset":
        return " ".join([block.title, *block.columns.get("sentence", ())])
    if block.kind in ("results", "summaries", "comparison"):
        return ""
    unseen = {"kind", "style", "format", "image", "narrow", "name", "data", "only", "explained_in"}
    unseen |= {"shades", "shade", "paths", "borders"}

    def strings(value):
        if isinstance(value, dict):
            value = [each for name, each in value.items() if name not in unseen]
        return (
            " ".join(map(strings, value))
            if isinstance(value, list)
            else str(value) * isinstance(value, str)
        )

    if block.kind == "table":
        block = block.within(())
    return strings(block.model_dump(mode="json"))


@pytest.fixture
def lettering(monkeypatch):
    """What is written inside the figures of the publish edition."""
    found = []
    monkeypatch.setattr(
        figure, "_cover_scripts", lambda text: spoken() != ENGLISH and found.append(text.get_text())
    )
    return found


def seen_in(page):
    """What a reader sees or hears on a page, and the words of its script."""
    said = json.loads(re.search(r'id="words">(.*?)</script>', page)[1]).values()
    seen = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    heard = re.findall(r'(?:alt|aria-label)="([^"]*)"', seen)
    scripted = re.sub(r"{\w+}", "", " ".join(said))
    return unescape(" ".join([re.sub(r"<[^>]*>", " ", seen), *heard, scripted]))


def gist(output):
    """A block's words, in Greek letters, with nothing that Babel or an ordinal would change."""
    said = told(read_block(output)).translate(GREEK)
    return re.sub(r"(?<=\d)(στ|νδ|ρδ|τη)\b|\b(ανδ|και)\b|\W", "", said)


def published(cells, parameters):
    imprint = Imprint.from_settings(validate(None, parameters)).model_dump(exclude_defaults=True)
    return notebook(*cells, **imprint)


@pytest.mark.parametrize("seed", [*SEEDS, 44])
def test_no_english_escapes_from_any_report(
    batch_of, blocks_of, edition_of, made_up, lettering, tmp_path, seed
):
    template, table, parameters = drawn(seed, tmp_path)
    by = "group" if "group" in parameters and seed % 2 else "unit"
    if template not in ("rank-change", "quartile-certainty") and seed % 3 == 0:
        table = table.assign(poverty=pd.factorize(table["unit"])[0] % 7 / 2)
        parameters["peers"] = "region" if seed % 2 else "poverty"
    try:
        if seed % 4 == 3:
            earlier = table.sample(frac=0.95, random_state=seed).sort_index()
            parameters["previous"] = edition_of(template, earlier, **parameters)
        blocks, subjects, sheet = batch_of(template, table, by, **parameters, **made_up)
    except InputError:
        assert seed not in range(10, 15)
        return
    outputs = [block._repr_mimebundle_() for block in [*blocks, *sheet(subjects[0])]]
    shown = [read_block(translation_in(each)) for each in outputs if TRANSLATED_MIME in each]
    # The choice between sentences is made once, so both languages say the same things.
    for each in (output for output in outputs if TRANSLATED_MIME in output):
        english, greek = map(gist, (each, translation_in(each)))
        assert english == greek
    assert {"title", "prose", "table", "cards", "dataset"} <= {block.kind for block in shown}
    theirs = *table, *STATISTICS, "Place Nation Rebuilt in grid", *parameters.get("measures", ())
    assert escapes(" ".join([*map(told, shown), *lettering]), *theirs) == {}


@pytest.mark.parametrize("seed", range(5))
def test_every_part_of_each_templates_publish_edition_is_translated(
    blocks_of, made_up, tmp_path, seed
):
    template, table, parameters = drawn(seed, tmp_path)
    cells = cells_of(blocks_of, template, table, draw=False, **parameters, **made_up)
    contents = Contents.read(published(cells, made_up))
    assert not contents.remarks
    page = html(published(cells, made_up))
    assert '<html lang="el">' in page
    theirs = *table, *STATISTICS, "Place Nation Rebuilt in", *parameters.get("measures", ())
    assert escapes(seen_in(page), *theirs) == {}
    audit = compose(contents, "audit", interactive=True)
    assert audit.language == ENGLISH and not re.search("[α-ω]{3}", audit.headline)


def test_the_shipped_catalogues_are_up_to_date_and_complete():
    for path, content in catalogues.renewed().items():
        assert path.read_text("utf-8") == content, "Run python -m tests.catalogues"
    for tag in ("nl", "fr"):
        checked = language_of("en-GB", str(TO_START_FROM.with_name(f"{tag}.po")))
        assert dict(checked.own).keys() == our_messages().keys()
    british = re.compile(r"towards|ised\b|neighbour|colour|centre")
    with speaking(language_of("en-US", None)):
        said = (spoken().form(message) for message in our_messages() if "=" not in message)
        assert not list(filter(british.search, said))


def test_a_readers_passage_includes_only_others():
    for name in for_readers():
        assert set(re.findall(r'include "(.+?)"', sources()[name])) <= for_readers(), name


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("en-GB", "1,264.5|32%|2nd|A, B and C|1 clinic|no clinic|2024-03-01"),
        ("en-US", "1,264.5|32%|2nd|A, B, and C|1 clinic|no clinic|March 1, 2024"),
        ("nl", "1.264,5|32%|2e|A, B en C|1 kliniek|geen kliniek|1 maart 2024"),
        ("fr", "1 264,5|32 %|2e|A, B et C|1 clinique|0 clinique|1 mars 2024"),
    ],
)
def test_numbers_lists_and_dates_follow_the_language(tag, expected):
    with speaking(language_of(tag, None)):
        noun = words.Noun.of("clinic")
        said = words.number(1264.5, 1), words.percent(0.324), words.ordinal(2), words.listed("ABC")
        said += noun.count(1), noun.count(0), words.dated("2024-03-01")
    assert " ".join("|".join(said).split()) == expected


def test_a_language_with_three_plurals_has_them_all(tmp_path):
    path = po(tmp_path / "pl.po", {"Rank": "Miejsce"})
    with speaking(language := language_of("pl", path)):
        noun = words.Noun.of("szpital/szpitale/szpitali")
        assert [noun.count(n) for n in (1, 3, 5)] == ["1 szpital", "3 szpitale", "5 szpitali"]
    every = len(our_messages())
    assert remarks_on(language)[0].startswith(f"{every - 1:,} of {every:,} messages have no")


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_translations_may_have_any_line_ends(tmp_path, end):
    (path := tmp_path / "ours.po").write_bytes(end.join([b'msgid "Result"', b'msgstr "Verdict"']))
    assert language_of("en-GB", str(path)).form("Result") == "Verdict"


def test_an_english_publisher_changes_single_words_and_markup_stays_text(blocks_of, tmp_path):
    marked = "<b>100% #sure</b>"
    own = {"Result": "Verdict", "much worse": marked, "Who stands out?": "Outliers", "Rnak": "x"}
    settings = {"translations": po(tmp_path / "ours.po", own)}
    cells = cells_of(blocks_of, "rank-intervals", draw=False, draws=200, **settings)
    executed = published(cells, settings)
    page, audit = html(executed), html(executed, "audit")
    assert ">Verdict<" in page and ">Outliers<" in page and "&lt;b&gt;100% #sure" in page
    assert ">Verdict<" not in audit and "#sure" not in audit
    assert Contents.read(executed).remarks[0].endswith("of your own: 'Rnak'.")


def test_an_authors_sections_keep_their_english_names_and_her_numbers_follow(blocks_of, tmp_path):
    (text := tmp_path / "words.md").write_text("# foreword\nWij trokken {{ mean_width }}.\n")
    settings = {"language": "nl", "omit": "who-stands-out", "include": "tiers", "text": str(text)}
    cells = cells_of(
        blocks_of, "rank-intervals", draw=False, draws=200, publish_only=False, **settings
    )
    width = next(name for name in Contents.read(notebook(*cells)).printable if "mean_" in name)
    text.write_text(text.read_text().replace("mean_width", width))
    executed = published(cells, settings)
    page = html(executed)
    assert "Voorwoord" in page and re.search(r"Wij trokken \d,\d\.", page)
    assert "Wie valt op?" not in page and ">Klasse<" in page
    assert "in English, numbers and all" in Contents.read(executed).remarks[0]


def test_what_was_said_as_the_file_was_read_is_said_again(blocks_of):
    rows = {"unit": [*"ABCDEF"], "y": [5, 30, 9, 1, None, 14], "n": [90, 99, 95, 4, 80, 97]}
    roles = {"unit": "unit", "events": "y", "trials": "n", "better": "lower", "min_cases": 10}
    frame = pd.DataFrame(rows).assign(got=[1, 0.85, 1, 1, 1, 1])
    shown = blocks_of(
        "rank-intervals", frame, draw=False, draws=200, complete="got", language="nl", **roles
    )
    (caution,) = (block for block in shown if getattr(block, "style", "") == "caution")
    dutch = " ".join(read_block(translation_in(caution._repr_mimebundle_())).paragraphs)
    assert "er zijn minder dan 10 gevallen" in dutch and "geen bruikbaar cijfer" in dutch
    assert "Bij B (15%) zijn duidelijk meer registraties onvolledig" in dutch
    assert "it has under 10 cases" in " ".join(caution.paragraphs)
    with speaking(language_of("nl", None)):
        assert reason("its model did not converge").startswith("een andere reden")


@pytest.mark.parametrize(
    ("settings", "messages", "complaint"),
    [
        ({"language": "klingon"}, None, "such as nl, fr-CA or en-US"),
        ({"language": "ar"}, None, "Arabic is written from right to left"),
        ({"language": "de"}, None, "no words in German.*templates --translations"),
        ({"language": "nl", "noun": "praktijk"}, None, "'praktijk/PLURAL'"),
        ({}, {"Find your %(one)s": "Seek %(many)s"}, r"'Find your %\(one\)s' has no value 'many'"),
        ({}, {"Find your %(one)s": "Seek {one.x}"}, r"write each value as %\(name\)s"),
        ({}, {"Find your %(one)s": "Seek %(one)999d"}, r"write each value as %\(name\)s"),
        ({}, {("Close", "%(x)s"): ("%(x)s", "%(x)s")}, "'Close' has no value 'x'. It has none"),
        ({}, b"unit,events\nA,1\n", "not a gettext .po file"),
        ({}, b'msgid "Close"\nmsgstr "Ferm\xe9"\n', "not a gettext .po file in UTF-8"),
        ({}, b"#" * 2_000_001, "is over 2,000,000 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_published_is_refused(tmp_path, settings, messages, complaint):
    path = tmp_path / "words.po"
    if messages:
        path.write_bytes(messages) if isinstance(messages, bytes) else po(path, messages)
        settings = settings | {"translations": str(path)}
    with pytest.raises(InputError, match=complaint):
        Imprint.from_settings(validate(None, settings))


def test_a_catalogue_is_read_as_editors_save_it(tmp_path):
    text = '#, fuzzy\nmsgid "Rank"\nmsgstr "x"\n\nmsgid "Close"\nmsgstr ""\n"Fermé\\n"\n'
    for number, saved in enumerate([text, "\ufeff" + text, text.replace("\n", "\r\n")]):
        (path := tmp_path / f"{number}.po").write_bytes(saved.encode())
        assert language_of("en-GB", str(path)).own == (("Close", ("Fermé",)),)
    assert validate(None, {"language": "FR_ca"}).language == "fr-CA"


def test_every_file_of_a_batch_is_in_its_own_language(command, made_up, tmp_path):
    rows = {"unit": ["A1", "B2", "C3"], "y": [120, 300, 90], "n": [1264, 1900, 950]}
    pd.DataFrame(rows).to_csv(tmp_path / "table.csv", index=False)
    given = {"unit": "unit", "events": "y", "trials": "n", "better": "lower", "draws": 200}
    given |= made_up | {"date": "2024-03-01", "simulated": "yes"}
    options = [word for name, value in given.items() for word in ("-p", name, value)]
    options += ["--each", "unit", "--format", "html,pdf,docx", "--out", "out"]
    done = command("run", "rank-intervals", "table.csv", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "worse than the average" in done.stdout and not re.search("[α-ω]", done.stdout)
    out, texts = tmp_path / "out", []
    for folder in (out, out / "reports" / "b2"):
        content = (folder / "report.pdf").read_bytes()
        assert PdfReader(BytesIO(content)).root_object["/Lang"] == "el"
        with ZipFile(folder / "report.docx") as word:
            assert 'w:lang w:val="el"' in word.read("word/styles.xml").decode()
            parts = (word.read(name).decode() for name in word.namelist() if name.endswith(".xml"))
            texts += re.findall(r"<w:t[ >][^<]*", " ".join(parts))
        drawn = " ".join(path.read_text("utf-8") for path in folder.glob("figures/*.svg"))
        texts += [*pages(content), *re.findall(r"<text[ >][^<]*", drawn)]
    texts += [seen_in(path.read_text("utf-8")) for path in out.rglob("*.html")]
    everything = unescape(re.sub(r"<[^>]*>", " ", " ".join(texts)))
    assert "1.264" in everything and "1 Μαρτίου 2024" in everything
    assert escapes(everything) == {}
    ranks = pd.read_csv(out / "ranks.csv")
    assert ranks["observed"].max() == pytest.approx(300 / 1900) and "worse" in set(ranks["flag"])
    assert not escapes(" ".join(pd.read_csv(out / "sentences.csv")["sentence"]))
    notes = pd.read_excel(out / "ranks.xlsx", "Notes", engine="openpyxl").to_string()
    assert "Simulated data" in notes and not re.search("[α-ω]{3}", notes)
    assert json.loads((out / "manifest.json").read_bytes())["inputs"]["el.po"]


def test_the_command_prints_a_catalogue_to_start_from(capfdbinary):
    main(["templates", "--translations"])
    assert capfdbinary.readouterr().out == TO_START_FROM.read_bytes()


def test_longer_words_fit_a_phone_and_the_script_speaks_them(blocks_of, visit):
    tag = "nl"
    cells = cells_of(blocks_of, "scorecard", draw=False, draws=200, language=tag)
    name = Contents.read(notebook(*cells)).all(Cards)[-1].names[0]
    page = visit(html(published(cells, {"language": tag})), 390)
    with speaking(language_of(tag, None)):
        page.get_by_label(say("script.find", one=words.Noun.of("district").one)).fill(name)
        page.keyboard.press("Enter")
        page.get_by_role("button", name=say("script.close")).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("leadingNumber('1.264,5'.replace('.', GROUP))") == 1264.5
