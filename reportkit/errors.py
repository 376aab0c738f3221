"""The one error that is the user's to fix."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher, get_close_matches


class InputError(ValueError):
    """A fault in the user's data or parameters. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback.
        return [f"InputError: {self}"]


class Unrankable(InputError):
    """The parameters are sound, but the data hold no ranking. A scorecard says why, and goes on."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason  # for a reader, who can act on none of the message's advice


@contextmanager
def naming(indicator: str) -> Iterator[None]:
    """Say which of a scorecard's indicators is at fault."""
    try:
        yield
    except Unrankable:
        raise
    except InputError as error:
        raise InputError(f"Indicator '{indicator}': {error}") from None


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    by_folded = {_words(name): name for name in known}
    wanted = _words(typed)
    near = get_close_matches(wanted, by_folded, n=20, cutoff=0.6)
    near = [name for name in near if _is_slip(wanted, name)]
    # Failing that, the one name that starts with the words that were typed.
    longer = [name for name in by_folded if wanted and name.startswith(f"{wanted} ")]
    found = near or (longer if len(longer) == 1 else [])
    return f" Did you mean '{by_folded[found[0]]}'?" if found else ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[%#]", text.casefold()))


def _is_slip(typed: str, name: str) -> bool:
    """Whether they differ by one letter, by two in a long name, or by a swap of neighbours."""
    changes = SequenceMatcher(None, typed, name, autojunk=False).get_opcodes()
    letters = sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in changes if tag != "equal")
    shorter = min(len(typed), len(name))
    is_swap = letters == 2 and sorted(typed) == sorted(name)
    return is_swap or letters <= (shorter > 2) + (shorter > 8)
