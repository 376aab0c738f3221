"""The author's `text` file: Markdown in which each level-1 heading names a place.

It is data. Nothing in it is evaluated, and nothing that it names is opened but a picture that lies
in its own folder.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from reportkit.errors import InputError, did_you_mean
from reportkit.publish.edition.markup import Node, from_prose, pictures_in, plain_text, top_headings
from reportkit.publish.edition.pictures import Picture
from reportkit.text import retired, sources
from reportkit.text.encoding import encoding_of
from reportkit.text.words import quoted

MAX_BYTES = 200_000
SECTIONS = ("correction", "foreword", "commentary", "limitations", "recommendations")
# What a rank's interval means, and what the marks beside a rank or a count mean. These stay even
# where a passage that holds them is replaced.
KEPT = ("promise.*", "*-outside", "outside-its-interval", "league.key", "blank-cells")
_NOTICES = ("simulated", "notice", "status")
_FIXED = {
    "it says how sure a rank or a figure is": (
        *KEPT,
        "change.put-at",
        *("focus.sheet-luck", "focus.sheet-results"),
    ),
    "it is part of the record of the analysis": (
        *("audit.*", "read.*", "table.checks", "for-the-analyst", "starter.*"),
    ),
    "it is said of each unit in turn": (
        *(
            "unit-*",
            "card.*",
            "note.withheld",
            "policy.verdict",
            "revisions.change",
            "revisions.cause",
            "revisions.figure",
            "focus.own-names",
        ),
    ),
    "it is a label of the page itself": ("page.*", "script.*"),
    "it describes the data files": ("downloads.*", "columns.*"),
    "the place correction sets it": ("correction.notice",),
    "the parameter label sets it": ("label.*", "index-name"),
    "it names what units are compared with": ("line.*",),
    "the parameters status and simulated set it": _NOTICES,
}
_NAME = re.compile(r"\{\{([^{}]*)\}\}|\{\{")
_CODE_OR_COMMENT = re.compile(
    r"^ {0,3}(`{3,}+|~{3,}+)[^`\n]*+$.*?(?:^ {0,3}\1|\Z)|(?P<comment><!--.*?(?:-->|\Z))"
    r"|(?P<curled><!-?[–—][^\n]*)",
    re.MULTILINE | re.DOTALL,
)
_BESIDE = re.compile(r"(?!/|(.*/)?\.\./)[^:\\]+\.(png|jpe?g|gif|svg)", re.IGNORECASE)
_HINT = "'reportkit templates TEMPLATE --text' prints a file to start from."


@dataclass(frozen=True)
class Place:
    name: str
    only: str  # "main" or "each", if it is for only those reports of a batch
    which: str  # "all", or the label of one appearance, if the passage has several
    nodes: list[Node]
    names: tuple[str, ...]  # of the values that it prints

    @property
    def heading(self) -> str:
        return heading_for(self.name, self.which)

    def filled(self, value_of: Callable[[str], str], pictures: Mapping[str, Picture]) -> list[Node]:
        return _filled(self.nodes, value_of, pictures if self.name in SECTIONS else {})


def read_text(path: Path) -> str:
    """The file, checked, and without its comments, which are the author's private notes."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"The text file {path.name} is over {MAX_BYTES:,} bytes.")
        content = path.read_bytes()
        markdown = content.decode(encoding_of(content) or "utf-8")
    except OSError as error:
        raise InputError(f"Cannot read the text file {path}: {error.strerror}.") from None
    except UnicodeError:
        markdown = "\0"
    if "\0" in markdown:
        raise InputError(
            f"{path.name} is not plain text. Save it as Markdown (.md) or text (.txt)."
        )
    # Some keyboards give a no-break space after a #, and Markdown would see no heading.
    markdown = re.sub(r"\r\n?", "\n", markdown).replace("#\u00a0", "# ")
    markdown = _CODE_OR_COMMENT.sub(_unless_comment, markdown)
    return markdown if places_in(markdown) else ""


def pictures_beside(path: Path) -> dict[str, Path]:
    """Return, by address, the pictures that it shows from its own folder or one inside that."""
    found = {a: path.parent / a for a in pictures_in(read_text(path)) if _BESIDE.fullmatch(a)}
    folder = path.parent.resolve()  # a link may lead out of it
    return {a: p for a, p in found.items() if p.is_file() and p.resolve().is_relative_to(folder)}


def _unless_comment(found: re.Match[str]) -> str:
    if found["curled"]:
        raise InputError(
            f"In the text file, {quoted(found[0][:50])} would be published: your editor has made a "
            "dash of its hyphens. A comment starts with <!-- and ends with -->."
        )
    if found["comment"] and not found[0].endswith("-->"):
        raise InputError(
            f"In the text file, the comment {quoted(found[0][:50])} has no closing -->."
        )
    return "" if found["comment"] else found[0]


@lru_cache(maxsize=2)  # each report of a batch has the same
def places_in(markdown: str) -> tuple[Place, ...]:
    """Those that have words under their heading."""
    places: dict[tuple[str, str, str], Place] = {}
    for heading, nodes in _under_headings(markdown):
        name, only, which = key = _place_named(heading)
        if not any(plain_text([node]).strip() or node["tag"] == "table" for node in nodes):
            continue
        if key in places:
            raise InputError(f"The text file has two headings {quoted(heading)}. Merge them.")
        names: dict[str, str] = {}
        _filled(nodes, lambda used: names.setdefault(used, ""), {})  # noqa: B023 - called at once
        if name not in SECTIONS and any(node["tag"] == "table" for node in nodes):
            raise InputError(
                f"The text file has a table under '{name}', which takes only words. Move it to a "
                "section, such as commentary."
            )
        places[key] = Place(name, only, which, nodes, tuple(names))
    return tuple(places.values())


def only_places(markdown: str, wanted: Collection[Place]) -> str:
    """Return the file without the words of any other place."""
    lines, keys = markdown.split("\n"), {(each.name, each.only, each.which) for each in wanted}
    starts = [*top_headings(markdown), len(lines)]
    pieces = ("\n".join(lines[start:stop]) for start, stop in pairwise(starts))
    return "\n".join(p for p in pieces if _place_named(_under_headings(p)[0][0]) in keys)


def heading_for(name: str, which: str) -> str:
    return f"{which}: {name}" if which else name


def replaceable() -> list[str]:
    return [name for name in ("finding", "headline", *sources()) if not _why_fixed(name)]


def slug(words: str) -> str:
    return re.sub(r"[\W_]+", "-", words.casefold()).strip("-")


def name_of(heading: str) -> str:
    """Without the number of "3. Falls", which "30-day deaths" does not have."""
    return slug(re.sub(r"^\d+\. ", "", heading)).removeprefix("the-")


def _under_headings(markdown: str) -> list[tuple[str, list[Any]]]:
    found: list[tuple[str, list[Any]]] = []
    for node in from_prose(markdown):
        assert isinstance(node, dict)
        words = plain_text([node]).strip()
        if node["tag"] == "h1":
            found.append((words, []))
        elif (
            node["tag"] == "p"
            and (tight := re.match(r"#([\w.-]+)", words))
            and slug(tight[1]) in _by_slug()
        ):
            raise InputError(f"In the text file, put a space after the # of {tight[0]}.")
        elif found:
            found[-1][1].append(node)
        elif node["tag"] != "hr":
            raise InputError(
                f"The text file starts with {quoted(words[:60])}, which is in no place. Start it "
                f"with a level-1 heading, such as '# foreword'. {_HINT}"
            )
    return found


@cache
def _by_slug() -> dict[str, str]:
    return {
        slug(name): name
        for name in (*retired(), *sources(), *SECTIONS, "finding", "headline", *_NOTICES)
    }


def _place_named(heading: str) -> tuple[str, str, str]:
    """The name, `only` and `which` of a heading such as 'main: falls: league'."""
    *before, words = heading.rstrip(": ").split(":")
    only = slug(before.pop(0)) if before and slug(before[0]) in ("main", "each") else ""
    name = _by_slug().get(slug(words))
    if name is None or (before and name in SECTIONS):
        hint = did_you_mean(":".join([*before, words])[:100], [*SECTIONS, *replaceable()]) or (
            f" The places are {', '.join(SECTIONS)}, finding and the other passages. For a "
            "heading of your own inside one, use ##."
        )
        raise InputError(f"The text file names no known place in {quoted(heading)}.{hint} {_HINT}")
    if why := _why_fixed(name):
        raise InputError(
            f"The text file cannot replace '{name}': {why}. Add your own words in a section, such "
            "as limitations."
        )
    return name, only, name_of(" ".join(before))


def _why_fixed(name: str) -> str | None:
    return next((why for why, patterns in _FIXED.items() if is_among(name, patterns)), None)


def is_among(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _filled(tree: Any, value_of: Callable[[str], str], pictures: Mapping[str, Picture]) -> Any:
    """Values go in after the Markdown is read, so that they stay text. Code is left as typed."""

    def value(found: re.Match[str]) -> str:
        if not re.fullmatch(r"\w+", name := (found[1] or "").strip()):
            raise InputError(
                f"In the text file, {quoted(found.string[found.start() :][:40])} does not start "
                "with a name in braces, such as {{ units }}. Nothing else can stand between them."
            )
        return value_of(name)

    if isinstance(tree, str):
        return _NAME.sub(value, tree)
    if isinstance(tree, list):
        return [_filled(node, value_of, pictures) for node in tree]
    if tree["tag"] in ("code", "pre"):
        return tree
    inner = tree.keys() & {"children", "labels", "rows"}
    tree = tree | {key: _filled(tree[key], value_of, pictures) for key in sorted(inner)}
    if picture := pictures.get(tree.get("file")):
        described = picture.model_copy(update={"description": plain_text([tree])})
        return tree | {"tag": "picture", "picture": described}
    return tree


def paragraphs_of(nodes: list[Node], bullet: str = "") -> Iterator[str]:
    """As plain words, for a block. A link keeps its address, and a list its bullets or numbers."""
    for node in nodes:
        assert isinstance(node, dict)
        if node["tag"] in ("ul", "ol"):
            for number, item in enumerate(node["children"], node["start"]):
                yield from paragraphs_of([item], "• " if node["tag"] == "ul" else f"{number}. ")
        elif node["tag"] == "blockquote":
            yield from paragraphs_of([n for n in node["children"] if isinstance(n, dict)])
        elif words := " ".join(_spelt_out(node).split()):
            yield bullet + words


def marked_in(nodes: list[Any]) -> dict[str, list[Node]]:
    """The paragraphs that have emphasis or links and nothing larger, by their plain words."""
    marked = {}
    for node in (node for node in nodes if node["tag"] == "p"):
        tags = {inner["tag"] for inner in node["children"] if isinstance(inner, dict)}
        if tags and tags <= {"strong", "em", "a", "code", "s", "br"}:
            marked["".join(paragraphs_of([node]))] = node["children"]
    return marked


def _spelt_out(node: Node) -> str:
    if isinstance(node, str) or node["tag"] == "formula":
        return plain_text([node])
    words = "".join(map(_spelt_out, node.get("children", ())))
    if node["tag"] == "a" and not node["address"].endswith(words):
        return f"{words} ({node['address'].removeprefix('mailto:')})"
    return f" {words} " if node["tag"] in ("br", "li") else words
