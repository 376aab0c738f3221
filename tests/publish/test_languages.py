"""The publish edition in a reader's language, with everything else in English."""

import csv
import json
import os
import re
import shutil
from html import unescape
from io import BytesIO
from zipfile import ZipFile

import pandas as pd
import pytest
from babel.messages import Catalog
from babel.messages.pofile import write_po
from pypdf import PdfReader

import reportkit
from reportkit import InputError
from reportkit.blocks import TRANSLATED_MIME, read_block, translation_in
from reportkit.bundled import INPUTS
from reportkit.parameters import validate
from reportkit.parameters.languages import language_of, our_messages, remarks_on
from reportkit.present import figure
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from reportkit.text import say, words
from reportkit.text.language import ENGLISH, TO_START_FROM, VALUE, speaking, spoken
from tests import catalogues
from tests.drawn import drawn
from tests.publish.samples import cells_of, html, notebook, pages

SEEDS = range(*map(int, os.environ.get("REPORTKIT_SEEDS", "10").split()))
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
        return re.sub(rf"{VALUE.pattern}|(\w)", lambda m: m[2].translate(GREEK) if m[2] else m[0], form)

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
        return " ".join(map(strings, value)) if isinstance(value, list) else str(value) * isinstance(value, str)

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


def published(cells, parameters):
    imprint = Imprint.from_settings(validate(None, parameters)).model_dump(exclude_defaults=True)
    return notebook(*cells, **imprint)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_english_escapes_from_any_report(batch_of, blocks_of, edition_of, made_up, lettering, tmp_path, seed):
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
        assert seed not in range(5)
        return
    outputs = [block._repr_mimebundle_() for block in [*blocks, *sheet(subjects[0])]]
    shown = [read_block(translation_in(each)) for each in outputs if TRANSLATED_MIME in each]
    assert {"title", "prose", "table", "cards", "dataset"} <= {block.kind for block in shown}
    theirs = *table, "Place Nation Rebuilt in grid", *parameters.get("measures", ())
    assert escapes(" ".join([*map(told, shown), *lettering]), *theirs) == {}


@pytest.mark.parametrize("seed", range(5))
def test_every_part_of_each_templates_publish_edition_is_translated(blocks_of, made_up, tmp_path, seed):
    template, table, parameters = drawn(seed, tmp_path)
    cells = cells_of(blocks_of, template, table, draw=False, **parameters, **made_up)
    contents = Contents.read(published(cells, made_up))
    assert not contents.remarks
    page = html(published(cells, made_up))
    assert '<html lang="el">' in page
    said = json.loads(re.search(r'id="words">(.*?)</script>', page)[1]).values()
    seen = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    heard = re.findall(r'(?:alt|aria-label)="([^"]*)"', seen)
    text = " ".join([re.sub(r"<[^>]*>", " ", seen), *heard, re.sub(r"{\w+}", "", " ".join(said))])
    assert not escapes(unescape(text), *table, "Place Nation Rebuilt in", *parameters.get("measures", ()))
    audit = compose(contents, "audit", interactive=True)
    assert audit.language == ENGLISH and not re.search("[α-ω]{3}", audit.headline)
