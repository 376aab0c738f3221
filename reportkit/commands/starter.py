"""`reportkit templates TEMPLATE --text`: a `text` file to start from, with the places of a run."""

from collections.abc import Iterator
from textwrap import fill

from reportkit.blocks import OWN_NAMES, Cards
from reportkit.commands.run import read_request
from reportkit.publish.edition.author_file import SECTIONS, heading_for, replaceable
from reportkit.publish.edition.document import Contents
from reportkit.publish.edition.rewording import appearances_in, as_text, told_apart
from reportkit.publish.edition.sections import omissible
from reportkit.publish.run.build import build
from reportkit.publish.run.plan import make_job
from reportkit.text import paragraphs


def starter(target: str) -> str:
    _, template, values = read_request(target, None, {})
    built = build(
        make_job(template, values | dict.fromkeys(("text", "omit", "include")), "html"), quiet=True
    )
    built.notebook["metadata"].clear()  # its parameters cell may have set text or omit
    return starter_for(Contents.read(built.notebook), template.name)


def starter_for(contents: Contents, template: str) -> str:
    return "\n\n".join(_pieces(contents, template)) + "\n"


def _pieces(contents: Contents, template: str) -> Iterator[str]:
    known = {name: value for name, value in contents.printable.items() if value is not None}
    names = "\n".join(f"  {{{{ {name} }}}}  {as_text(value)}" for name, value in known.items())
    *opening, on_omit = paragraphs(
        "starter.opening", template=template, sections=omissible(contents.cells)
    )
    yield _comment(*map(_filled, opening), names, _filled(on_omit))
    yield from (f"# {name}" for name in SECTIONS)
    free = replaceable()
    for name, appearances in appearances_in(contents.cells).items():
        for which, shown in told_apart(appearances).items() if name in free else ():
            yield f"# {heading_for(name, which)}\n{_comment(*map(_filled, shown.words))}"
    if contents.all(Cards):
        own = [name for name in free if name.startswith("focus.")]
        each = paragraphs("starter.each", names=OWN_NAMES, passages=own)
        yield _comment(*map(_filled, each))


def _filled(paragraph: str) -> str:
    return fill(paragraph, 92, break_long_words=False, break_on_hyphens=False)


def _comment(*pieces: str) -> str:
    words = "\n\n".join(filter(None, pieces)).replace("-->", "-- >")  # as a unit's name may have
    return f"<!-- {words} -->"
