"""The messages of the publish edition. `python -m tests.catalogues` renews the catalogues."""

import ast
import json
import re
from functools import cache
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.pofile import write_po
from jinja2.ext import extract_from_ast

import reportkit
from reportkit import text
from reportkit.bundled import TEMPLATES
from reportkit.data.roster.labels import NOUNS
from reportkit.publish.request.template import EDITIONS
from reportkit.text.language import CATALOGUES, TO_START_FROM, catalogue_of
from reportkit.text.words import Noun

HEADER = """# The words of reportkit's publish edition.
# Keep each %(name)s as it is. A message may move or drop its values, and has no others.
# A value whose name has a capital starts with one. Write a percent sign as %%.
# The author's noun (one, many) and label may be of any gender, so write around them."""
# Words that reach a passage as a fact, from the settings or from a data file's column.
FACTS = (
    "natural",
    "square-root",
    "log",
    "log-odds",
    "shifted log",
    "arcsine-root",
    "calibrated",
    "published",
)
FACTS += ("births", "cycles", "denominator", "operations", "patients", "population", "pupils")
FACTS += ("higher", "lower", "year", "month", "period")
COUNTED = ("unit", "group", "entry", "borough", "council", "department", "province", "town")


def of_passages():
    environment = text._environment()
    for name, source in text.sources().items():
        if name in text.for_readers():
            tree = environment.parse(source, name)
            for _, _, forms in extract_from_ast(tree, ("gettext", "ngettext"), babel_style=False):
                yield forms if forms[1:] else forms[0], name


def of_python():
    package = Path(reportkit.__file__).parent
    for path in sorted(package.rglob("*.py")):
        source = path.read_text("utf-8")
        for node in ast.walk(ast.parse(source)) if "text.language" in source else ():
            match node:
                case ast.Call(ast.Name("gettext" | "N_"), [ast.Constant(message), *_]):
                    yield message, "a label"


def of_templates():
    for path in sorted(TEMPLATES.glob("*.ipynb")):
        for cell in json.loads(path.read_bytes())["cells"]:
            source, tags = "".join(cell["source"]), cell["metadata"].get("tags", ())
            if set(tags) & set(EDITIONS):
                continue
            pattern = r'(?:^## (.+)|section\("(.+?)"|title\(\w+, "(.+?)")'
            yield from (
                ("".join(found), "a heading") for found in re.findall(pattern, source, re.M)
            )


def nouns():
    sources = " ".join(text.sources()[name] for name in sorted(text.for_readers()))
    counted = re.findall(r'count_of\([^{}]+?, "([a-z ]+)"', sources)
    for noun in map(Noun.of, sorted({*NOUNS, *COUNTED, *counted})):
        yield (noun.one, noun.many), "a noun"


@cache
def extracted():
    catalogue = Catalog(project="reportkit", header_comment=HEADER, fuzzy=False)
    found = [*nouns(), *of_templates(), *of_python(), *((fact, "a label") for fact in FACTS)]
    for message, where in [*found, *of_passages()]:
        catalogue.add(message, auto_comments=[where])
    return catalogue


def written(catalogue):
    """With none of the header's fields that hold a date, a version or a person."""
    write_po(content := BytesIO(), catalogue, width=0, no_location=True, ignore_obsolete=True)
    fields = "Project-Id|Report-Msgid|POT-Creation|PO-Revision|Last-Trans|Language-Team|Generated"
    return re.sub(rf'(?m)^"({fields}).*\n', "", content.getvalue().decode())


def renewed():
    """Each file's text as it should be. A new message has no translation yet."""
    files = {TO_START_FROM: written(extracted())}
    for path in CATALOGUES.glob("*.po"):
        catalogue = catalogue_of(path.read_bytes())
        catalogue.update(extracted(), no_fuzzy_matching=True, update_creation_date=False)
        if catalogue.locale.language == "en":  # it holds only what is spelt otherwise
            for message in [each for each in catalogue if each.id and not any(each.string or ())]:
                del catalogue[message.id]
        files[path] = written(catalogue)
    return files


if __name__ == "__main__":
    for path, content in renewed().items():
        path.write_text(content, "utf-8")
