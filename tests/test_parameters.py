import pytest

import reportkit
from reportkit import InputError
from reportkit.notebook.session import from_notebook, resolve
from reportkit.parameters import validate
from reportkit.parameters.report_file import read_report_file

COUNTS = {"events": "y", "trials": "n", "better": "lower"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (COUNTS | {"levle": "0.9"}, "Did you mean 'level'"),
        (COUNTS | {"level": "95"}, "level cannot be '95'"),
        (COUNTS | {"level": "nan"}, "level cannot be"),
        (COUNTS | {"draws": "2000000"}, "1000000"),
        (COUNTS | {"better": "up"}, "'higher' or 'lower'"),
        (COUNTS | {"colour": "red;}"}, "colour cannot be"),
        (COUNTS | {"exposure": "t"}, "only one of trials and exposure"),
        (COUNTS | {"smoothed": "yes"}, "smoothed needs an estimate"),
        (COUNTS | {"adjust": "age"}, "one row per person"),
        (COUNTS | {"period": "year"}, "belongs to rank-intervals, rank-change"),
        (COUNTS | {"size_trend": "yes", "method": "published"}, "size_trend needs"),
        ({"events": "y", "trials": "n"}, "set better to higher or lower"),
        ({"estimate": "m", "se": "s", "better": "lower"}, "set smoothed to yes or no"),
        ({"estimate": "m", "ci_low": "s", "better": "lower"}, "both ci_low and ci_high"),
    ],
)
def test_a_fault_is_named(values, message):
    with pytest.raises(InputError, match=message):
        validate("expected-rank", values)


def test_a_fault_inside_a_measure_names_the_measure():
    with pytest.raises(InputError, match=r"measures\.births\.wieght.*'weight'"):
        validate("quartile-certainty", {"measures": {"births": COUNTS | {"wieght": 2}}})


def test_typed_words_become_values_and_ids_stay_text():
    settings = validate(
        "expected-rank", COUNTS | {"sum": "false", "better": "Higher", "focus": "01001"}
    )
    assert (settings.sum, settings.better, settings.focus) == (False, "higher", "01001")


def test_composites_default_to_ninety_percent():
    assert validate("quartile-certainty", {}).level == 0.9
    assert validate("expected-rank", COUNTS).level == 0.95


def test_the_example_never_lends_its_direction_to_a_users_data():
    assert resolve("expected-rank", {}).better == "higher"
    with pytest.raises(InputError, match="better"):
        resolve("expected-rank", {"data": "mine.csv"})


def test_a_name_that_papermill_injected_is_checked():
    namespace = {}
    reportkit.new_run(namespace)
    namespace["levle"] = 0.9
    with pytest.raises(InputError, match="'level'"):
        from_notebook("expected-rank", namespace)


def read(tmp_path, text):
    path = tmp_path / "report.yaml"
    path.write_text(text, encoding="utf-8")
    return read_report_file(path)


def test_a_report_file_keeps_values_as_typed(tmp_path):
    values = read(
        tmp_path, "data: a.csv\nfocus: 01001\ndate: 2026-01-02\nexclude: [NO, 1e3]\nname:\n"
    )
    assert values == {
        "data": str(tmp_path / "a.csv"),
        "focus": "01001",
        "date": "2026-01-02",
        "exclude": ["NO", "1e3"],
        "name": None,
    }


def test_anchors_and_merges_work(tmp_path):
    values = read(
        tmp_path, "measures:\n  a: &a {better: lower, weight: 1}\n  b: {<<: *a, weight: 2}"
    )
    assert values["measures"]["b"] == {"better": "lower", "weight": "2"}


LAUGHS = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("better: higher\nbetter: lower", "line 2: 'better' is given twice"),
        ("title: [unclosed", "not valid YAML"),
        ("- a list", "should hold lines"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested more than"),
        ("a: &a [*a]", "aliases expanded"),
        (LAUGHS, "aliases expanded"),
        ("title: " + "x" * 1_000_000, "limit"),
        ("events: {period}", None),
        ("unit: #5", "quotes"),
        ("colour: #12436D", "quotes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_report_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        validate(None, read(tmp_path, text))


@pytest.mark.parametrize("given", ["a, b", ["a", "b"], {"a": None, "b": {}}])
def test_covariates_may_be_bare_names(given):
    assert list(validate("quartile-certainty", {"covariates": given}).covariates) == ["a", "b"]
