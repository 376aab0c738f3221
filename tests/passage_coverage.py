"""A plugin that holds every passage to two rules, whichever tests happen to render it.

Each call must give all the facts that any branch could need. With --every-branch, as in CI, every
branch must have been taken.
"""

from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from jinja2 import Environment, meta, nodes

from reportkit import text

ROOT = Path(__file__).parents[1]
TAKEN, SAID_IN_BULK = set(), Counter()
_IN_KERNEL = """def _watch():
    import functools, runpy
    file = open(r"{1}", "a", 1, "utf-8")
    watch = runpy.run_path(r"{0}/tests/passage_coverage.py")["watch"]
    watch(functools.cache(lambda label: print(label, file=file)))
_watch()
"""
_parse = Environment._parse


def _instrumented(environment, source, name, filename):
    """Each branch of a passage first notes that it was taken."""
    tree = _parse(environment, source, name, filename)
    if environment is text._environment() and name:
        for label, body in branches(name, tree):
            call = nodes.Call(nodes.Name("_taken", "load"), [nodes.Const(label)], [], None, None)
            body.insert(0, nodes.ExprStmt(call).set_lineno(1).set_environment(environment))
    return tree


def branches(name, tree):
    found = [(name, tree.body)]
    for number, node in enumerate(tree.find_all((nodes.If, nodes.For))):
        found.append((f"{name}, line {node.lineno}, {number}", node.body))
        if node.else_:
            found.append((f"{name}, line {node.lineno}, {number} else", node.else_))
    return found


@cache
def tree_of(name):
    return _parse(text._environment(), text.sources()[name], name, None)


@cache
def facts_of(name):
    """Those that it uses or hands on to an included passage, less any that it tests for."""
    tree = tree_of(name)
    own = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    own |= {macro.name for macro in tree.find_all(nodes.Macro)}
    optional = {test.node.name for test in tree.find_all(nodes.Test) if test.name == "defined"}
    included = [facts_of(node.template.value) - own for node in tree.find_all(nodes.Include)]
    return (meta.find_undeclared_variables(tree) - own).union(*included) - optional


def pytest_configure():
    watch(TAKEN.add)


def watch(note):
    environment, render, in_bulk = text._environment(), text._rendered, text.say_in_bulk
    Environment._parse = _instrumented
    environment.globals["_taken"] = note

    def check(passage, facts):
        lacking = facts_of(passage) - facts.keys() - environment.globals.keys()
        assert not lacking, f"A branch of the passage {passage} would lack {sorted(lacking)}."

    text._rendered = lambda passage, facts: check(passage, facts) or render(passage, facts)

    def in_bulk_and_alone(passage, /, **facts):
        """The quick way has no names for its branches, and must say the same."""
        said = in_bulk(passage, **facts)
        SAID_IN_BULK[passage] += 1
        assert SAID_IN_BULK[passage] > 50 or said == text.say(passage, **facts)
        return said

    text.say_in_bulk = in_bulk_and_alone


def pytest_runtest_setup():
    SAID_IN_BULK.clear()


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Variables under which a command's kernel tells which branches it takes."""
    folder = tmp_path_factory.mktemp("watched")
    (folder / "start.py").write_text(_IN_KERNEL.format(ROOT, folder / "taken"), "utf-8")
    yield {"PYTHONSTARTUP": str(folder / "start.py")}
    TAKEN.update((folder / "taken").read_text("utf-8").splitlines())


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    TAKEN.update(getattr(node, "workeroutput", {}).get("branches", ()))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["branches"] = sorted(TAKEN)
    elif config.getoption("every_branch"):
        labels = (label for name in text.sources() for label, _ in branches(name, tree_of(name)))
        if untaken := [label for label in labels if label not in TAKEN]:
            print("\nNo test takes these branches of passages:", *untaken, sep="\n  ")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--every-branch", action="store_true", help="fail on any that no test takes")
