"""The first page counts the units that are not ranked, whatever the reason. Made-up data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.publish_only
CASES = Path(__file__).parents[1] / "cases"
COUNTS = {"events": "y", "trials": "n", "better": "lower"}


def cautions(blocks):
    return [p for b in blocks if b.kind == "prose" and b.style == "caution" for p in b.paragraphs]


def wards():
    """Ten in 2021, of which four cannot be ranked; one more in 2020 alone; and their total."""
    names = list("ABCDEFGHIJ")
    now = pd.DataFrame({"u": names, "y": range(10, 60, 5), "n": range(200, 300, 10), "year": 2021})
    now = now.astype({"y": str})
    before = now.assign(year=2020, u=[*names[:9], "Closed"])
    now.loc[6:8, "y"] = ["brak danych", "brak danych", ""]
    before.loc[0, "y"] = ""
    total = pd.DataFrame({"u": "Total", "y": "400", "n": 2450, "year": [2020, 2021]})
    return pd.concat([before, now, now[6:7], total])


@pytest.mark.parametrize(
    "template",
    ["expected-rank", "rank-intervals", "rank-change", "quartile-certainty", "scorecard"],
)
def test_every_template_counts_the_ranked_periods_units(batch_of, template):
    several = template in ("quartile-certainty", "scorecard")
    given = {"measures": {"falls": COUNTS}} if several else COUNTS
    given = given | {"unit": "u", "period": "year", "exclude": "J", "noun": "ward", "draws": 200}
    if is_flat := template == "expected-rank":
        given |= {"period": None, "where": "year=2021"}
    blocks, _, sheet = batch_of(template, wards(), **given)
    said = cautions(blocks)[0]
    assert said.startswith(f"6 of the 10 wards{' in 2021' * (not is_flat)} are ranked, and 4 are")
    assert "left out by exclude (1: J)" in said
    assert said.endswith("Another 1 appears only in other periods.") != is_flat
    # What each ward's own report repeats names no other.
    own = " ".join(
        text for block in sheet("A") if block.kind == "prose" for text in block.paragraphs
    )
    assert "and 4 are not" in own and "exclude" not in own


def test_past_eight_reasons_the_rest_are_left_to_the_file(blocks_of):
    frame = pd.DataFrame({"u": [*"ABCDEFGHIJKLM"], "y": range(10, 140, 10), "n": 400})
    frame["known"] = [1] * 4 + [share / 100 for share in range(30, 75, 5)]
    given = COUNTS | {"unit": "u", "complete": "known", "draws": 200}
    said = cautions(blocks_of("rank-intervals", frame, draw=False, **given))[0]
    assert said.count("% complete") == 8 and said.endswith("excluded.csv gives the other reasons.")


def test_an_area_with_no_error_is_named(blocks_of):
    frame = pd.read_csv(CASES / "whole_with_zero_error.csv")
    roles = {"estimate": "pct", "se": "se", "smoothed": False, "better": "higher"}
    assert cautions(blocks_of("rank-intervals", frame, draw=False, draws=200, **roles))[0] == (
        "7 of the 8 areas are ranked, and 1 is not. It could be among the best or the worst. "
        "Why: the source has no usable figure for it (1: Alder)."
    )


def test_benchmarks_and_doubtful_totals_are_no_units_but_a_row_with_no_id_is(blocks_of):
    frame = pd.read_csv(CASES / "benchmark_without_id.csv")
    frame.loc[len(frame)] = ["C98", "Target", 5000, 4750]
    roles = {"unit": "Code", "name": "Council", "events": "Vaccinated", "trials": "Children"}
    roles |= {"benchmark": "England", "exclude": "C98", "better": "higher", "draws": 200}
    assert not [
        said
        for said in cautions(blocks_of("rank-intervals", frame, draw=False, **roles))
        if " are ranked" in said
    ]
    frame.loc[3, "Code"] = None
    said = cautions(blocks_of("rank-intervals", frame, draw=False, **roles))[0]
    assert said.startswith("11 of the 12") and said.endswith("it has no id (1: Cedar).")


def test_people_are_never_counted(blocks_of):
    rng = np.random.default_rng(0)
    units = [*np.repeat(list("ABCDE"), 40), *["Tiny"] * 3, None, None]
    frame = pd.DataFrame({"u": units, "stay": rng.normal(9, 1, len(units)).round(1)})
    given = {"unit": "u", "score": "stay", "better": "lower", "show_ranks": False, "draws": 200}
    assert cautions(blocks_of("rank-intervals", frame, draw=False, **given))[0] == (
        "5 of the 6 units are compared, and 1 is not. It could be among the best or the worst. "
        "Why: it has under 6 people with a score (1: Tiny)."
    )


def test_the_terminal_gives_the_reasons_and_an_older_text_file_opens(command, tmp_path):
    (tmp_path / "words.md").write_text("# caution.suppressed_rows\nSome are hidden.\n")
    data = (CASES / "suppressed_with_no_denominator.csv").read_text().replace("Elm", "Orme Doré")
    (tmp_path / "t.csv").write_text(data, "cp1252")
    given = {"data": "t.csv", "events": "readmissions", "trials": "discharges", "better": "lower"}
    options = [part for pair in (given | {"text": "words.md"}).items() for part in ("-p", *pair)]
    done = command("run", "expected-rank", *options, "--format", "html", cwd=tmp_path)
    said = " ".join(done.stdout.split())
    assert "6 of the 12 hospitals are compared, and 6 are not" in said, done.stderr
    assert "its figure is suppressed in the source (6: Gorse" in said
    assert "'Orme Doré'" in " ".join(done.stderr.split())
