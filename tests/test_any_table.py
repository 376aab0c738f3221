"""Whatever is crossed, a table gives a report or an input error, and never a traceback."""

import os
import re

import pytest

from reportkit import InputError
from tests.drawn import drawn

SEEDS = range(*map(int, os.environ.get("REPORTKIT_SEEDS", "60").split()))


def words_of(blocks):
    shown = " ".join(block.preview() for block in blocks if block.kind in ("prose", "table"))
    cards = [block.model_dump_json() for block in blocks if block.kind == "cards"]
    sentences = [b.columns["sentence"] for b in blocks if getattr(b, "name", "") == "sentences"]
    words = f"{shown} {cards} {sentences}"
    assert not re.search(r"\b(nan|inf)\b|[a-z] None\b", words)
    return words


@pytest.mark.parametrize("seed", SEEDS)
def test_it_gives_a_report_and_its_sheets_or_an_input_error(batch_of, edition_of, tmp_path, seed):
    template, table, parameters = drawn(seed, tmp_path)
    by = "group" if "group" in parameters and seed % 2 else "unit"
    if template not in ("rank-change", "quartile-certainty") and seed % 3 == 0:
        table = table.assign(
            poverty=table["unit"]
            .str[1:]
            .fillna("")
            .map(lambda n: len(n) * int(n or 0) % 37 / 3 if n.isdigit() else None)
        )
        parameters["peers"] = "region" if seed % 2 else "poverty"
    try:
        if seed % 4 == 3:
            earlier = table.sample(frac=0.95, random_state=seed).sort_index()
            parameters["previous"] = edition_of(template, earlier, **parameters)
        blocks, subjects, sheet = batch_of(template, table, by, **parameters)
    except InputError:
        assert seed not in range(8), "Too much is refused for this test to mean anything."
        return
    words_of(blocks)
    for subject in {*subjects[:3], subjects[-1]}:
        own = sheet(subject)
        words_of(own)
        everything = " ".join(block.model_dump_json(exclude={"image"}) for block in own)
        named = {f"a{code}" for code in re.findall(r"(?:\ba|Place )(\d{4})\b", everything)}
        wanted = table["unit"][table["region" if by == "group" else "unit"] == subject]
        assert named <= set(wanted)
