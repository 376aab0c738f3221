"""Passages: whole sentences in named Jinja templates, each given a few named facts.

In the files of `passages/`, a line `# name` starts a passage and a blank line ends a paragraph.
Other line breaks and indents count as one space. What a fact holds is printed as it is.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import DictLoader, Environment, StrictUndefined, Template
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.runtime import Context

from reportkit.text import words
from reportkit.text.paragraph import Paragraph, joined, mark, marked

FOLDER = Path(__file__).parent / "passages"
# Unicode keeps these for a program's own use, so they tell our spacing from any in a name.
_SPACE, _BREAK = "\ufdd0", "\ufdd1"
_WORDS = re.compile(f"[^{_SPACE}{_BREAK}](?:[^{_BREAK}]*[^{_SPACE}{_BREAK}])?")
_VALUE = re.compile(r"{{ (\w+) }}")
_INCLUDE = re.compile(r'{%(-?) include "([^"]+)" (-?)%}')


class Passage(NamedTuple):
    """One to be printed later, by whoever knows the report's nouns and formats."""

    name: str
    facts: dict[str, Any]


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
    return joined(paragraphs(passage, **facts))


@cache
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
    whole = joined(paragraphs(passage, named=list(chain(*units.values())), **facts))
    whole.alone = {unit: say(passage, named=named, **facts) for unit, named in units.items()}
    return [whole]


def say_in_bulk(passage: str, /, **facts: Any) -> str:
    """`say`, for a passage that is said of every unit. An author cannot replace these words."""
    return " ".join(_tidied(_in_one_piece(passage).render(facts)))


@cache
def _in_one_piece(passage: str) -> Template:
    """With the passages that it includes written in, since an include costs more than its words."""

    def whole(name: str) -> str:
        return _INCLUDE.sub(
            lambda m: f"{{%{m[1]} with %}}{whole(m[2])}{{% endwith {m[3]}%}}", sources()[name]
        )

    template = _environment().from_string(whole(passage))
    template.globals = dict(template.globals)  # Jinja's chain of maps is slow to copy
    return template


@cache
def sources() -> dict[str, str]:
    """Every passage as it is written, by name."""
    found: dict[str, str] = {}
    for path in sorted(FOLDER.glob("*.j2")):
        _, *parts = re.split(r"^# (\S+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        for name, source in zip(parts[::2], parts[1::2], strict=True):
            if name in found:
                raise ValueError(f"There are two passages named {name}.")
            found[name] = source.strip()
    return found


@cache
def retired() -> list[str]:
    """Return the names of the passages that only earlier releases had."""
    lines = (FOLDER.parent / "retired.txt").read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


class _Spacing(Extension):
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
        extensions=[_Spacing],
        finalize=marked,
    )
    environment.globals |= {name: getattr(words, name) for name in words.__all__}
    return environment
