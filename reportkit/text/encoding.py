"""Which encoding a user's file of text has."""

_USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_RARER_ENCODINGS = (
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_FEWEST_TELLING_BYTES = 16  # fewer accented letters than this fit almost any encoding
_ASCII = bytes(range(128))
ENCODING_SAMPLE = 1_000_000


def encoding_of(content: bytes) -> str | None:
    import chardet

    is_telling = len(content.translate(None, _ASCII)) >= _FEWEST_TELLING_BYTES
    is_telling |= b"\r" in content and b"\n" not in content  # the line ends of an older Mac
    among = _USUAL_ENCODINGS + _RARER_ENCODINGS if is_telling else _USUAL_ENCODINGS
    return chardet.detect(content, max_bytes=ENCODING_SAMPLE, include_encodings=among)["encoding"]


def unless_unicode(encoding: str | None) -> str | None:
    """Any other encoding fits bytes that it misreads, so only a person can tell if it is right."""
    return None if "utf" in (encoding or "").lower() else encoding
