"""Whatever is crossed, a table gives a report or an input error, and never a traceback."""

import os
import re

import pytest

from reportkit import InputError
from tests.drawn import drawn

SEEDS = range(*map(int, os.environ.get("REPORTKIT_SEEDS", "60").split()))


@pytest.mark.parametrize("seed", SEEDS)
def test_it_gives_a_report_or_an_input_error(blocks_of, tmp_path, seed):
    template, table, parameters = drawn(seed, tmp_path)
    try:
        blocks = blocks_of(template, table, draw=False, **parameters)
    except InputError:
        assert seed not in range(10), "Too much is refused for this test to mean anything."
        return
    words = " ".join(block.preview() for block in blocks if block.kind in ("prose", "table"))
    assert not re.search(r"\b(nan|inf)\b|[a-z] None\b", words)
