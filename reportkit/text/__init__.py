"""Passages: whole sentences in named Jinja templates, each given a few named facts.

In the files of `passages/`, a line `# name` starts a passage and a blank line ends a paragraph.
Other line breaks and indents count as one space. What a fact holds is printed as it is.
One that starts `# name (reader)` can reach the publish edition, and so is translated.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import DictLoader, Environment, StrictUndefined, Template
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.runtime import Context

from reportkit.text import words
from reportkit.text.language import ENGLISH, cached_by_language, gettext, spoken
from reportkit.text.messages import with_messages
from reportkit.text.paragraph import Paragraph, joined, mark, marked

FOLDER = Path(__file__).parent / "passages"
# Unicode keeps these for a program's own use, so they tell our spacing from any in a name.
_SPACE, _BREAK = "\ufdd0", "\ufdd1"
_WORDS = re.compile(f"[^{_SPACE}{_BREAK}](?:[^{_BREAK}]*[^{_SPACE}{_BREAK}])?")
_START = re.compile(r"^# (\S+)( \(reader\))?\n", re.MULTILINE)
_VALUE = re.compile(r"{{ (\w+) }}")
_INCLUDE = re.compile(r'{%(-?) include "([^"]+)" (-?)%}')


class Passage(NamedTuple):
    """One to be printed later, by whoever knows the report's nouns and formats."""

    name: str
    facts: dict[str, Any]


# What was said in English as a file was read. Tables keep only the words of such a reason.
_SAID: dict[str, Passage] = {}


def paragraphs(passage: str, /, **facts: Any) -> list[str]:
    """The passage's paragraphs, without any that come to nothing."""
    return _tidied(_rendered(passage, facts))


def _rendered(passage: str, facts: dict[str, Any]) -> str:
    return _environment().get_template(passage).render(facts)


def _tidied(rendered: str) -> list[str]:
    spaced = (" ".join(filter(None, part.split(_SPACE))) for part in rendered.split(_BREAK))
    return [Paragraph(text) for text in spaced if text]


def say(passage: str, /, **facts: Any) -> str:
    """A passage of one paragraph, or "" if it has nothing to say of these facts."""
    said = joined(paragraphs(passage, **facts))
    if passage.startswith(("read.", "caution.", "note.")) and passage in for_readers():
        _SAID[said] = Passage(passage, facts)
    return said


def again(said: str) -> str:
    """Return a caution or a reason, given as a file was read, in the language now spoken."""
    if spoken() == ENGLISH:
        return said
    if said not in _SAID:
        return gettext(said)
    name, facts = _SAID[said]
    named = {"named": [again(n) if n in _SAID else n for n in facts.get("named", ())]}
    whole = joined(paragraphs(name, **facts | named))
    if (alone := getattr(said, "alone", None)) is not None:
        whole.alone = {unit: again(own) for unit, own in alone.items()}
    return whole


def reason(said: str) -> str:
    """Return why something is left out, in the language spoken, or else where to find that."""
    is_known = not said or said in _SAID or said in spoken().messages
    return again(said) if is_known or spoken().is_english else say("reason.other")


@cached_by_language(2)
def unfilled(prefix: str) -> dict[str, str]:
    """Return the passages named `PREFIX.*`, with `{name}` where a script is to put each value."""
    return {
        name.partition(".")[2]: say(name, **{n: f"{{{n}}}" for n in _VALUE.findall(source)})
        for name, source in sources().items()
        if name.startswith(f"{prefix}.")
    }


def naming_units(passage: str, units: Mapping[Any, list[str]], /, **facts: Any) -> list[str]:
    """Return a passage that names these units, if any, and knows its words for each alone.

    `units` has, by id, the phrases that name each. The passage gets them as `named`.
    """
    if not units:
        return []
    whole = joined([say(passage, named=list(chain(*units.values())), **facts)])
    whole.alone = {unit: say(passage, named=named, **facts) for unit, named in units.items()}
    return [whole]


def say_in_bulk(passage: str, /, **facts: Any) -> str:
    """`say`, for a passage that is said of every unit. An author cannot replace these words."""
    return " ".join(_tidied(_in_one_piece(passage).render(facts)))


@cache
def _in_one_piece(passage: str) -> Template:
    """With the passages that it includes written in, since an include costs more than its words."""

    def whole(name: str) -> str:
        source = _environment().preprocess(sources()[name], name)
        return _INCLUDE.sub(
            lambda m: f"{{%{m[1]} with %}}{whole(m[2])}{{% endwith {m[3]}%}}", source
        )

    template = _environment().from_string(whole(passage))
    template.globals = dict(template.globals)  # Jinja's chain of maps is slow to copy
    return template


@cache
def _written() -> list[tuple[str, str | None, str]]:
    """Return each passage's name, its mark if it is a reader's, and its source."""
    whole = (path.read_text("utf-8") for path in sorted(FOLDER.glob("*.j2")))
    parts = [part for text in whole for part in _START.split(text)[1:]]
    return list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))


@cache
def sources() -> dict[str, str]:
    """Every passage as it is written, by name."""
    found: dict[str, str] = {}
    for name, _, source in _written():
        if name in found:
            raise ValueError(f"There are two passages named {name}.")
        found[name] = source.strip()
    return found


@cache
def for_readers() -> frozenset[str]:
    """Return the names of the passages that are translated."""
    return frozenset(name for name, mark, _ in _written() if mark)


@cache
def retired() -> list[str]:
    """Return the names of the passages that only earlier releases had."""
    lines = (FOLDER.parent / "retired.txt").read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


class _Wording(Extension):
    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return with_messages(source) if name in for_readers() else source

    def filter_stream(self, stream: TokenStream) -> Iterable[Token]:
        for token in stream:
            if token.type == "data":
                text = re.sub(r"[ \n]+", _SPACE, re.sub(r"\n *\n", _BREAK, token.value))
                token = token._replace(value=text)
            yield token


class _Marking(DictLoader):
    """Its passages mark each paragraph as theirs, even when another includes them."""

    def load(self, environment: Environment, name: str, *rest: Any, **more: Any) -> Template:
        template = super().load(environment, name, *rest, **more)
        render = template.root_render_func

        def marking(context: Context) -> Iterator[str]:
            yield _WORDS.sub(lambda words: mark(name, words[0]), "".join(render(context)))

        template.root_render_func = marking
        return template


@cache
def _environment() -> Environment:
    # Nothing is escaped here: a block's strings are plain text, and only exporters make markup.
    environment = Environment(
        loader=_Marking(sources()),
        undefined=StrictUndefined,
        extensions=[_Wording],
        finalize=marked,
        optimized=False,  # most are compiled to be said once
    )
    environment.globals |= {name: getattr(words, name) for name in words.__all__}
    environment.globals |= {"compress": compress, "reason": reason, "translated": gettext}
    environment.globals |= {"gettext": _message, "ngettext": _message}
    return environment


def _message(*forms_and_count: Any, **values: Any) -> str:
    """Return a run of a reader's passage in the language spoken, with its values filled in."""
    form = spoken().form(*forms_and_count).replace(" ", _SPACE)
    return form % {name: marked(value) for name, value in values.items()}
