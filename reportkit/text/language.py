"""The language that words are put in: its gettext catalogues, and Babel's data for it.

English is spoken unless a caller is `speaking` another, so the terminal and the audit are English.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, wraps
from gettext import c2py
from io import StringIO
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

from babel import Locale

CATALOGUES = Path(__file__).parent / "catalogues"
TO_START_FROM = CATALOGUES / "messages.pot"
VALUE = re.compile(r"%\((\w+)\)s")
_PERCENT = re.compile(rf"({VALUE.pattern})|%%?")

Forms = tuple[str, ...]  # of one message: one, or one for each of a language's plurals
P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


@dataclass(frozen=True)
class Language:
    tag: str = "en-GB"
    own: tuple[tuple[str, Forms], ...] = ()  # the author's `translations`, which outrank ours

    def __hash__(self) -> int:
        return hash((self.tag, len(self.own)))

    @cached_property
    def locale(self) -> Locale:
        return Locale.parse(self.tag, sep="-")

    @property
    def is_english(self) -> bool:
        """Return whether a message with no translation is in the language even so."""
        return self.locale.language == "en"

    @cached_property
    def messages(self) -> dict[str, Forms]:
        """Return each translation, by its English."""
        general, regional = (_shipped(n) for n in (self.locale.language, str(self.locale)))
        return general | regional | dict(self.own)

    @cached_property
    def plural(self) -> Callable[[int], int]:
        """Return the rule that picks a number's form."""
        from babel.messages.plurals import get_plural  # the default language never loads these

        return c2py(get_plural(self.locale).plural_expr)

    @cached_property
    def symbols(self) -> dict[int, str]:
        """Return what takes the place of an English number's comma and point."""
        symbols = self.locale.number_symbols["latn"]
        return str.maketrans({",": symbols["group"], ".": symbols["decimal"]})

    @cached_property
    def percent_pattern(self) -> Any:
        """Return Babel's pattern, with the `prefix` and `suffix` of a percentage."""
        return self.locale.percent_formats[None]

    def form(self, singular: str, plural: str = "", count: int = 1) -> str:
        """Return the message for this count, with its values yet to be filled in."""
        if not (forms := self.messages.get(singular)):
            return plural if count > 1 else singular  # "no clinic is", and "none lies"
        return forms[min(self.plural(int(count)), len(forms) - 1)] if plural else forms[0]


ENGLISH = Language()
_spoken: ContextVar[Language | None] = ContextVar("language", default=None)


def spoken() -> Language:
    """Return the language that words are now put in."""
    return _spoken.get() or ENGLISH


def is_chosen() -> bool:
    """Return whether a caller is `speaking` any language, English included."""
    return _spoken.get() is not None


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Put words in this language, in this thread alone."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def cached_by_language(maxsize: int) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return `lru_cache` for a function whose result holds words. Each language has `maxsize`."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        cache_of = lru_cache(2)(lambda _: lru_cache(maxsize)(function))
        return cast(Any, wraps(function)(lambda *given, **n: cache_of(spoken())(*given, **n)))

    return decorate


def cached_with_subject(function: Callable[[S], R]) -> Callable[[S], R]:
    """Return a function whose result in each language is kept for as long as its argument is."""
    known: WeakKeyDictionary[S, dict[Language, R]] = WeakKeyDictionary()

    @wraps(function)
    def cached(subject: S) -> R:
        if spoken() not in known.setdefault(subject, {}):
            known[subject][spoken()] = function(subject)
        return known[subject][spoken()]

    return cached


def gettext(message: str, /, **values: object) -> str:
    """Return a label in the language spoken, with each `%(name)s` filled in."""
    form = spoken().form(message)
    return form if form is message and not values else form % values


def N_(message: str) -> str:  # gettext's own name for it
    """Return a message as it is. This puts it in the catalogues, for `gettext` to look up later."""
    return message


def catalogue_of(content: bytes) -> Any:
    """Return Babel's reading of a `.po` file."""
    from babel.messages.pofile import read_po

    return read_po(StringIO(content.decode("utf-8-sig"), newline=None), abort_invalid=True)


def forms_of(texts: str | list[str] | Forms) -> Forms:
    """Return a message's one text, or its several."""
    return (texts,) if isinstance(texts, str) else tuple(texts)


def translations_in(catalogue: Any) -> dict[str, Forms]:
    """Return those that are complete and not fuzzy, on one line, with any lone `%` doubled."""

    def tidied(text: str) -> str:
        text = re.sub(r"[\0- \ufdd0-\ufdef]+", " ", text).strip(" ")
        return _PERCENT.sub(lambda found: found[1] or "%%", text)

    said = (each for each in catalogue if each.id and not each.fuzzy)
    found = {forms_of(m.id)[0]: tuple(map(tidied, forms_of(m.string))) for m in said}
    return {message: forms for message, forms in found.items() if all(map(str.strip, forms))}


@cache
def _shipped(name: str) -> dict[str, Forms]:
    path = CATALOGUES / f"{name}.po"
    return translations_in(catalogue_of(path.read_bytes())) if path.exists() else {}
