"""`verify` on a computer whose arithmetic and compression differ from the publisher's."""

import gzip
import json
import re
import shutil
from base64 import b64encode
from io import BytesIO
from zipfile import ZIP_STORED, ZipFile

import pytest
from PIL import Image

import reportkit
from reportkit.publish.html import parts as downloads
from reportkit.publish.output.manifest import read_manifest, versions
from reportkit.publish.run.compare import Likeness
from tests.publish.samples import code, contents_of, save

# The variable ERROR stands in for another processor.
RANKING = """
    import os
    import matplotlib.pyplot as plt
    import pandas as pd
    from reportkit.blocks import Cards, Column, Dataset, Prose, Results, Table
    from reportkit.parameters import Parameters
    from reportkit.present.figure import canvas, finish

    names, error = ["Ash", "Elm", "Oak"], float(os.environ.get("ERROR", 0))
    rates = [0.31733337601546213 * (1 + error), 0.5 / 3, 0.25]
    ranks = {"unit": ["a", "e", "o"], "name": names, "estimate": rates}
    columns = [Column(label="Town", cells=names, names_row=True)]
    columns.append(Column(label="Rate", cells=[f"{rate:.1%}" for rate in rates], sort_by=rates))
    drawing, axes = canvas(2)
    axes.plot(rates, "o-")
    words = dict.fromkeys(["name", "headline", "subtitle", "description"], "rates")
    print(rates[0])
    display(
        Prose(style="finding", paragraphs=[f"Ash has {rates[0]:.1%}."]),
        Table(caption="Rates", columns=columns),
        finish(drawing, Parameters(), data=pd.DataFrame(ranks), **words),
        Dataset(name="ranks", title="Ranks", columns=ranks),
        Results(values={"highest": rates[0]}),
        Cards(noun="town", units=ranks["unit"], names=names, groups=names, sentences=names,
              notes=names),
    )
"""
BASE64_OR_HASH = r"[\w+/]{30}"


def publish(folder, error):
    """As a computer would whose last digits and gzip are not ours."""
    notebook = save(folder / "rates.ipynb", code('unit = "unit"', "parameters"), code(RANKING))
    compress = gzip.compress
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERROR", str(error))
        patch.setattr(downloads.gzip, "compress", lambda content, **_: compress(content, 1))
        options = {"formats": "html,pdf,docx", "out": folder / "out", "quiet": True}
        return reportkit.run(notebook, **options).folder


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("publisher"), 2e-6)


@pytest.fixture
def verify(cli, monkeypatch):
    def run(out):
        monkeypatch.chdir(out.parent)
        return cli("verify", "out", "--template", "rates.ipynb", "-q")

    return run


def test_last_digits_and_compression_pass_and_are_mentioned(published, verify):
    status, printed = verify(published)
    assert status == 0 and "but for last digits" in printed, printed
    assert re.search(r"widest gap is 0\.317334\d+ against 0\.317333\d+", printed)
    assert {"platform", "zlib", "pillow", "jinja2", "lxml"} <= set(versions())


def test_they_pass_in_a_notebook_that_was_saved_since(published, verify, tmp_path):
    out = shutil.copytree(published.parent, tmp_path / "copy") / "out"
    notebook = json.loads((out / "report.ipynb").read_bytes())
    notebook["cells"].insert(1, code(""))
    printed = notebook["cells"][-1]["outputs"][0]
    printed["text"] = printed["text"].splitlines(keepends=True)
    (out / "report.ipynb").write_text(json.dumps(notebook, sort_keys=True))
    status, printed = verify(out)
    assert status == 0 and "has been saved since" in printed, printed


def test_a_whole_report_made_from_another_figure_fails_by_unit_and_figure(tmp_path, verify):
    status, printed = verify(publish(tmp_path, 0.01))
    assert status == 1 and not re.search(BASE64_OR_HASH, printed), printed
    assert "ranks.csv, Ash, a, estimate: published 0.3205" in printed
    assert "published Ash has 32.1%., now Ash has 31.7%." in printed


def rezipped(content, old=b"", new=b""):
    with ZipFile(BytesIO(content)) as source, ZipFile(saved := BytesIO(), "w", ZIP_STORED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return saved.getvalue()


def repainted(content, colour=None):
    picture = Image.open(BytesIO(content))
    if colour:
        picture.putpixel((5, 5), colour)
    picture.save(saved := BytesIO(), "png", compress_level=1, **picture.info)
    return saved.getvalue()


def recarded(page):
    cards = gzip.compress(b'{"names":["Ash"]}')
    return re.sub(rb'(?<=data-cards=")[^"]+', b64encode(cards), page)


def test_no_edit_hides_among_last_digits_even_with_hashes_to_match(published, verify, tmp_path):
    edits = {
        "ranks.csv": lambda content: content.replace(b"0.25", b"0.2500001"),
        "ranks.xlsx": lambda content: rezipped(content, b">0.25<", b">0.2501<"),
        "report.docx": lambda content: rezipped(content, b"25.0%", b"25.1%"),
        "report.pdf": lambda content: content.replace(b"Ash", b"Elm"),
        "report.html": recarded,
        "report.ipynb": lambda content: content.replace(b"25.0%", b"25.1%"),
        "figures/rates.png": lambda content: repainted(content, (0, 0, 0, 255)),
        "figures/rates.svg": lambda content: content.replace(b">0.25<", b">0.251<"),
    }
    out = shutil.copytree(published.parent, tmp_path / "copy") / "out"
    files = contents_of(out)
    del files["manifest.json"]
    for name, edit in edits.items():
        edited = edit(files[name])
        assert edited != files[name], name
        (out / name).write_bytes(edited)
        files[name] = edited
    (out / "manifest.json").write_bytes(read_manifest(out).listing(files).to_bytes())
    status, printed = verify(out)
    assert status == 1 and "hash" not in printed and not re.search(BASE64_OR_HASH, printed)
    assert [name for name in files if f" {name}" in printed] == [n for n in files if n in edits]
    assert "ranks.csv, Oak, o, estimate: published 0.2500001, now 0.25." in printed


def test_another_compressor_changes_no_workbook_or_picture(published):
    for name, repack in (("ranks.xlsx", rezipped), ("figures/rates.png", repainted)):
        content = (published / name).read_bytes()
        assert repack(content) != content and Likeness().same_file(repack(content), content)
        assert not Likeness().same_file(content[:200], content)


def svg(inside):
    return b64encode(f'<svg xmlns="x">{inside}</svg>'.encode()).decode()


@pytest.mark.parametrize(
    ("theirs", "ours", "is_same"),
    [
        (0.31733337601546213, 0.317333376015462, True),
        (0.5535, 0.5534, True),  # one draw in 10,000
        (0.5536, 0.5534, False),
        (3e-12, 0.0, True),
        (2e-6, 3e-6, False),  # a rare disease
        (1_000_001.0, 1_000_000.0, False),
        (2183, 2182, False),
        ([0.00042248, 0.9, 1.1], [0.00042249, 0.9, 1.1], True),
        ([1.01, 2.0, 1e9], [1.02, 2.0, 1e9], False),
        (float("nan"), 0.5, False),
        ("Ash has 31.7%", "Ash has 31.8%", False),
        ("(7,494.93 − 6,868.34)", "(7,494.93 − 6,868.33)", True),
        ("Ash,12345.5", "Ash,12,345.5", False),
        ("01001", "1001", False),
        (svg('<a id="p0123456789" x="10.99"/>'), svg('<a id="pabcdef0123" x="11"/>'), True),
        (svg('<a x="10.9"/>'), svg('<a x="11"/>'), False),
        (svg('<a transform="scale(0.005)"/>'), svg('<a transform="scale(0.015)"/>'), False),
        (svg("<text>10.99</text>"), svg("<text>11</text>"), False),
    ],
)
def test_what_counts_as_a_last_digit(theirs, ours, is_same):
    assert Likeness().adopted(theirs, ours) == (theirs if is_same else ours)


def test_a_batch_verifies_on_an_older_processor(tmp_path, command):
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL"}
    options = (
        *("-p", "where", "cycles>640"),
        "--each",
        "unit",
        "--edition",
        "publish,audit",
        "--format",
        "html",
        "--out",
        "out",
        "-q",
    )
    assert command("run", "rank-intervals", *options, cwd=tmp_path, env=older).returncode == 0
    done = command("verify", "out", "-q", cwd=tmp_path)
    assert done.returncode == 0 and "its 7 reports" in done.stdout, done.stdout
