"""Rules about the source itself. The order of the layers is checked by import-linter; see pyproject.toml."""

import ast
import doctest
import importlib
import inspect
import re

import pytest

from c4oracle import rl_eval
from tests.support import ROOT

PACKAGES = ("c4oracle.solver", "c4oracle.db", "c4oracle.rl_eval")
FOLDERS = ("solver", "db", "rl_eval", "cli")
NAMED_TUPLE_METHODS = {"_asdict", "_fields", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def private_names(folder):
    """Those that a package defines, and those that it uses."""
    defined = set()
    used = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined.add(node.id)
            elif isinstance(node, ast.Attribute):
                is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
                (defined if is_own and isinstance(node.ctx, ast.Store) else used).add(node.attr)
            elif isinstance(node, ast.alias):
                used.add(node.name)
    return set(filter(is_private, defined)), set(filter(is_private, used)) - NAMED_TUPLE_METHODS


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_package_uses_anothers_underscore_names(folder):
    own, used = private_names(folder)
    others = set().union(*(private_names(other)[0] for other in FOLDERS if other != folder))
    assert (used - own) & others == set()


def public_callables():
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            exported = getattr(module, name)
            yield name, exported
            if inspect.isclass(exported):
                for member_name, member in inspect.getmembers(exported, inspect.isroutine):
                    is_ours = (getattr(member, "__module__", None) or "").startswith("c4oracle")
                    if is_ours and not member_name.startswith("_"):
                        yield f"{name}.{member_name}", member


def test_every_public_name_has_a_docstring():
    assert [name for name, each in public_callables() if not inspect.getdoc(each)] == []


def test_a_public_functions_docstring_names_its_arguments():
    unnamed = []
    for name, function in public_callables():
        if inspect.isfunction(function) and "." not in name:
            named = set(re.findall(r"^ +\**(\w+):", inspect.getdoc(function), re.MULTILINE))
            as_written = set(inspect.signature(inspect.unwrap(function)).parameters)
            with_each_option = set(inspect.signature(function).parameters)
            if not (as_written <= named or with_each_option <= named):
                unnamed.append(f"{name}({', '.join(with_each_option - named)})")
    assert unnamed == []


def test_no_public_function_takes_any_keyword_at_all():
    for name, function in public_callables():
        if inspect.isroutine(function):
            kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
            assert inspect.Parameter.VAR_KEYWORD not in kinds, name


@pytest.mark.parametrize(
    "call",
    [
        lambda: rl_eval.review("44", zerobased=True),
        lambda: rl_eval.label_file("in.csv", "out.csv", zerobased=True),
        lambda: rl_eval.grade("random", "in.csv", reading={"zerobased": True}),
        lambda: rl_eval.load_agent(rl_eval.load_agent("random"), zerobased=True),
    ],
)
def test_a_misspelt_keyword_is_refused(call):
    with pytest.raises(TypeError, match="takes no 'zerobased'"):
        call()


def modules_with_examples():
    for folder in FOLDERS:
        for path in sorted((ROOT / folder).rglob("*.py")):
            if ">>> " in path.read_text():
                parts = path.relative_to(ROOT).with_suffix("").parts
                yield ".".join(["c4oracle", *parts]).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_in_docstrings(name, tmp_path, monkeypatch):
    if name.startswith(("c4oracle.rl_eval.learning", "c4oracle.rl_eval.agents.models.networks")):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert results.attempted > 0
    assert results.failed == 0
