"""The Language that `language` and `translations` give, checked."""

import re
from functools import cache, lru_cache
from pathlib import Path

from babel import Locale, UnknownLocaleError

from reportkit.errors import InputError
from reportkit.text.language import (
    CATALOGUES,
    TO_START_FROM,
    VALUE,
    Forms,
    Language,
    catalogue_of,
    forms_of,
    translations_in,
)
from reportkit.text.words import count_of, listed, quoted

MAX_BYTES = 2_000_000
_HOW = "'reportkit templates --translations' prints a file to start from"
# Braces would be filled in by the page's script and by Typst.
_ANY_VALUE = re.compile(r"%\((\w*)|\{(\w+)\}")


def checked_tag(tag: str) -> str:
    """Return a language's tag in its usual spelling, such as `fr-CA`."""
    try:
        locale = Locale.parse(tag.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise ValueError("It should be a language's tag, such as nl, fr-CA or en-US.") from None
    if locale.text_direction == "rtl":
        raise ValueError(
            f"{locale.english_name} is written from right to left, which reportkit cannot lay out. "
            "Publish in another language, or make your own pages from the data files."
        )
    return "-".join(filter(None, (locale.language, locale.script, locale.territory)))


def language_of(tag: str, translations: str | None) -> Language:
    """Return the language with this tag, and the words of the `.po` file at that path, if any."""
    if not translations:
        return _language(tag, b"")
    try:
        if (path := Path(translations)).stat().st_size > MAX_BYTES:
            raise InputError(f"translations: {path.name} is over {MAX_BYTES:,} bytes.")
        return _language(tag, path.read_bytes())
    except OSError as error:
        problem = f"Cannot read the translations {translations}: {error.strerror}."
        raise InputError(problem) from None


@lru_cache(maxsize=4)
def _language(tag: str, content: bytes) -> Language:
    language = Language(tag, tuple(_own(content).items()) if content else ())
    if not (language.is_english or language.messages):
        shipped = sorted(path.stem.replace("_", "-") for path in CATALOGUES.glob("*.po"))
        raise InputError(
            f"reportkit has no words in {language.locale.english_name}. It has "
            f"{listed(['en-GB', *shipped])}. For another, set translations to a .po file: {_HOW}."
        )
    return language


def _own(content: bytes) -> dict[str, Forms]:
    from babel.messages.pofile import PoFileError

    try:
        own = translations_in(catalogue_of(content))
    except (PoFileError, ValueError, LookupError) as error:
        raise InputError(
            f"translations is not a gettext .po file in UTF-8 ({str(error)[:120]}). {_HOW}."
        ) from None
    for message, forms in own.items():
        known = {*VALUE.findall(" ".join(our_messages().get(message, [message])))}
        for name in ("".join(found) for form in forms for found in _ANY_VALUE.findall(form)):
            if name not in known:
                has = listed([f"%({each})s" for each in sorted(known)], 12) or "none"
                raise InputError(
                    f"translations: the message {quoted(message)} has no value {quoted(name)}. "
                    f"It has {has}."
                )
        if any("%%(" in form or "{" in form for form in forms):
            raise InputError(f"translations: in {quoted(message)}, write each value as %(name)s.")
    return own


@cache
def our_messages() -> dict[str, Forms]:
    """Return the English of every message, by its singular."""
    messages = (forms_of(each.id) for each in catalogue_of(TO_START_FROM.read_bytes()) if each.id)
    return {forms[0]: forms for forms in messages}


def remarks_on(language: Language) -> list[str]:
    """Return, for the terminal, how many messages are left in English or are none of ours."""
    if not language.own:
        return []
    remarks = []
    if not language.is_english and (left := our_messages().keys() - language.messages.keys()):
        remarks.append(
            f"{len(left):,} of {count_of(len(our_messages()), 'message')} have no translation, so "
            "a reader may see them in English."
        )
    if strays := [quoted(message) for message, _ in language.own if message not in our_messages()]:
        remarks.append(
            f"These in translations are no messages of reportkit's, so they serve only as a noun "
            f"or a heading of your own: {listed(strays, 3)}."
        )
    return remarks
