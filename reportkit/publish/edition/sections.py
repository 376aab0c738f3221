"""The sections that an author leaves out or brings in by name, and those that she adds."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from reportkit.blocks import Table
from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError, did_you_mean
from reportkit.publish.edition.author_file import SECTIONS, name_of, slug
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.markup import Node
from reportkit.publish.edition.parts import Code, Part, ReadCell, Section, read_cell, split
from reportkit.publish.request.template import EDITIONS
from reportkit.text import say, sources

_OPENING = ("foreword", "commentary")
_METHOD = "about-the-data-and-the-method"
_OPTIONAL = "what-borrowing-changes"  # its cells leave a notebook in which they show nothing
_CALLED_FOR = re.compile(r"""\bsection\(\s*(["'])(.+?)\1""")


def _named(cells: list[ReadCell]) -> Iterator[tuple[Section, str]]:
    """Yield those that an author can name: not the title, or one exercise of several."""
    uses = Counter(p.passage for cell in cells for p in cell.parts if isinstance(p, Section))
    is_first = True
    for cell in cells:
        for part in cell.parts:
            if isinstance(part, Section):
                is_title, is_first = is_first and part.level == 1, False
                is_exercise = cell.tags & set(EDITIONS) == {"teach"} and part.level > 2
                if not (is_title or is_exercise or cell.tags & {"summary", "answer"}):
                    # A heading that depends on the data has its passage's name, if that is its own.
                    is_own = part.passage and uses[part.passage] == 1
                    yield part, _of_passage(part.passage) if is_own else part.name


def names_by_identity(cells: list[ReadCell]) -> dict[int, str]:
    return {id(part): name for part, name in _named(cells)}


def _of_passage(name: str) -> str:
    return slug(name).removesuffix("-heading")


def section_names(cells: list[ReadCell]) -> list[str]:
    """In order, with those that other data would call for."""
    names = [name for _, name in _named(cells)]
    lessons = {"teach"}  # an exercise has no name
    code = "\n".join(c.code.text for c in cells if c.code and c.tags & set(EDITIONS) != lessons)
    names += [name_of(heading) for _, heading in _CALLED_FOR.findall(code)]
    return list(dict.fromkeys(filter(None, names)))


def sections_named(imprint: Imprint, parameter: str, cells: list[ReadCell]) -> frozenset[str]:
    """Return the names that `omit` or `include` means. A heading's own words will do for one."""
    listed = section_names(cells)
    if imprint.batch == "main":
        sheet = json.loads((TEMPLATES / "sheet.ipynb").read_bytes())["cells"]
        listed += section_names(list(map(read_cell, sheet)))
    unlisted = [*SECTIONS, *(_of_passage(name) for name in sources() if name.endswith("heading"))]
    known = {part.name: name for part, name in _named(cells)}
    known |= {name: name for name in (*listed, *unlisted, _OPTIONAL)}
    named, asked = set(), list(getattr(imprint, parameter))
    while asked:
        # A list is split at its commas, and so is any heading in it that has one.
        count = next((n for n in (3, 2) if name_of(" ".join(asked[:n])) in known), 1)
        words, asked = " ".join(asked[:count]), asked[count:]
        name = name_of(words)
        meant = {known[name]} if name in known else {n for n in listed if n.startswith(f"{name}-")}
        if len(meant) == 1:
            named |= meant
        elif imprint.batch != "each":  # whose main report has checked it
            hint = did_you_mean(name[:100], listed)
            raise InputError(
                f"{parameter}: there is no section '{words[:80]}'.{hint} This report's are: "
                f"{', '.join(dict.fromkeys(listed)) or 'none'}."
            )
    return frozenset(named)


def with_included(included: Collection[str], cells: list[ReadCell]) -> list[ReadCell]:
    """Return the cells, with the audit's parts of these sections marked for `publish` too."""
    names, above, pieces = names_by_identity(cells), list[Section](), []
    wanted: set[int] = set()
    for part in (part for cell in cells if "audit" in cell.tags for part in cell.parts):
        if isinstance(part, Section):
            above = [*(section for section in above if section.level < part.level), part]
        if any(names.get(id(section)) in included for section in above):
            wanted |= {id(part), *map(id, above)}
    for cell in cells:
        parts = [part for part in cell.parts if id(part) in wanted]
        is_new = parts and "publish" not in cell.tags
        pieces.append(replace(cell, tags=cell.tags | {"publish"}, parts=parts) if is_new else cell)
    return pieces


def without(omitted: Collection[str], cells: list[ReadCell]) -> list[ReadCell]:
    """What is left of one edition's cells."""
    kept, needed = _left(omitted, cells)
    if needed:
        raise InputError(
            f"omit cannot leave out '{needed}'. It gives each rank's interval, and the rest of the "
            "report would show ranks without them."
        )
    return kept


def omissible(cells: list[ReadCell]) -> list[str]:
    return [name for name in section_names(cells) if not _left({name}, cells)[1]]


def _left(omitted: Collection[str], cells: list[ReadCell]) -> tuple[list[ReadCell], str]:
    """The cells that stay, and the name of any omitted section whose intervals they need."""
    names = {key: name for key, name in names_by_identity(cells).items() if name in omitted}
    kept: list[ReadCell] = []
    lost: list[tuple[int, int, str]] = []  # for each league table: its rows, level and section
    under, its_tags, level = None, frozenset[str](), 0
    for cell in cells:
        if "summary" in cell.tags:
            kept.append(cell)
            continue
        if its_tags and cell.tags.isdisjoint(EDITIONS):  # it is not over what every edition has
            under = None
        parts = []
        for part in cell.parts:
            if isinstance(part, Section):
                level = part.level
                if under is None or level <= under.level:
                    under = part if id(part) in names else None
                    its_tags = cell.tags & set(EDITIONS) - {"publish"}
            if under is None:
                parts.append(part)
            elif rows := _intervals_in(part):
                lost.append((rows, level, names[id(under)]))
        if parts or under is None:
            kept.append(replace(cell, parts=parts))
    left = [rows for cell in kept for part in cell.parts if (rows := _intervals_in(part))]
    # Where several subsections have a league table, as in a scorecard, each has all its own ranks.
    is_series = len(lost) + len(left) > 1
    needed = (
        name
        for rows, level, name in lost
        if rows > max(left, default=0) and not (is_series and level > 2)
    )
    return kept, next(needed, "")


def _intervals_in(part: Part) -> int:
    return part.rows if isinstance(part, Table) and any(c.shows_ranks for c in part.columns) else 0


def with_own(sections: Mapping[str, list[Node]], body: list[Part]) -> list[Part]:
    """A foreword and commentary open the body. The others close it, before the method."""
    level = min((part.level for part in body if isinstance(part, Section)), default=2)
    opening: list[Part] = []
    closing: list[Part] = []
    for name, nodes in sections.items():
        parts = opening if name in _OPENING else closing
        parts.append(Section(level, [say(f"page.{name}")]))
        for part in split(nodes):
            if isinstance(part, Section):
                part = replace(part, level=level + part.level)
            parts.append(part)
    start = next((n for n, part in enumerate(body) if not isinstance(part, Code)), len(body))
    if opening and start < len(body) and not isinstance(body[start], Section):
        start = 0
        opening.append(Section(level, [say("page.results")]))  # which would else seem the author's
    headings = {p.name: n for n, p in enumerate(body) if isinstance(p, Section)}
    end = headings.get(_METHOD, len(body))
    return [*body[:start], *opening, *body[start:end], *closing, *body[end:]]
