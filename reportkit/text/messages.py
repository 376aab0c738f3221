"""How a reader's passage becomes gettext messages, with no markup in its source.

Each run of words between two tags is one message, so a passage makes every choice and a catalogue
holds only words. `{{ number(units) }}` becomes the named value `%(units)s`, and a run that has
`agree` gets a singular and a plural.
"""

import re

_BETWEEN_RUNS = re.compile(r"({%.*?%}|{#.*?#}|\n *\n)", re.DOTALL)
_VALUE = re.compile(r"{{ (.*?) }}")
_AGREE = re.compile(r'agree\((.+), "(.*)", "(.*)"\)')
_SUBJECT = re.compile(r"(?:[\w.]+\(|[^a-z])*(?:\w+\.)*([a-z]\w*)")
_WORDED = re.compile(r"[^\W\d]|[:“]")  # French sets a space before a colon


def with_messages(source: str) -> str:
    """Return a passage in which each run of words is a call to `gettext` or `ngettext`."""
    pieces = _BETWEEN_RUNS.split(source)
    pieces[::2] = (re.sub(r"(?s)\S(.*\S)?", lambda m: _call(m[0]), run) for run in pieces[::2])
    return "".join(pieces)


def _call(run: str) -> str:
    first, *rest = _VALUE.split(" ".join(run.split()))
    forms, names, counts = [first.replace("%", "%%")] * 2, dict[str, str](), set()
    for expression, words in zip(rest[::2], rest[1::2], strict=True):
        if agreeing := _AGREE.fullmatch(expression):
            counts.add(agreeing[1])
            filled = [agreeing[2], agreeing[3]]
        else:
            filled = [f"%({names.setdefault(expression, _name(expression, names))})s"] * 2
        forms = [
            form + own + words.replace("%", "%%") for form, own in zip(forms, filled, strict=True)
        ]
    if not _WORDED.search(re.sub(r"%\(\w+\)s", "", forms[0])):
        return run
    values = "".join(f", {name}={expression}" for expression, name in names.items())
    if not counts:
        return f"{{{{ gettext({forms[0]!r}{values}) }}}}"
    (count,) = counts  # a message can agree with only one number
    return f"{{{{ ngettext({forms[0]!r}, {forms[1]!r}, {count}{values}) }}}}"


def _name(expression: str, taken: dict[str, str]) -> str:
    """Return that of the fact which it prints: with a capital, if it has been given one."""
    name = _SUBJECT.match(expression.replace("group.one", "group"))[1]  # type: ignore[index]
    name = "interval" if expression.startswith(("places", "display.span")) else name
    name = name.capitalize() if expression.startswith(("capital(", "opening(")) else name
    uses = sum(each.rstrip("0123456789") == name for each in taken.values())
    return f"{name}{uses + 1}" if uses else name
