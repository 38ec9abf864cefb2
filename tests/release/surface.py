"""Lists what a program can rely on, one fact a line: names, arguments, flags and JSON keys.

A release's list is kept in `tests/fixtures`. To write the list of the installed c4oracle:

    python -m tests.release.surface > tests/fixtures/surface-COMMIT.txt
"""

import dataclasses
import importlib
import inspect
import json
import tempfile
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner

from c4oracle.cli.main import cli

PACKAGES = ("c4oracle.solver", "c4oracle.db", "c4oracle.rl_eval")
GAME = "226744515337"
SMALL = ("--board", "4x4")


def python_names():
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            exported = getattr(module, name)
            path = f"{package}.{name}"
            yield f"name {path}"
            if inspect.isclass(exported):
                yield from _class_facts(path, exported)
            elif callable(exported):
                yield from _arguments(path, exported)


def _class_facts(path, kind):
    if issubclass(kind, Exception):
        for base in kind.__mro__[1:]:
            yield f"error {path} is a {base.__name__}"
        return
    yield from _arguments(path, kind)
    members = set(dir(kind))
    if dataclasses.is_dataclass(kind):
        members |= {field.name for field in dataclasses.fields(kind)}
    for name in sorted(members):
        if name.startswith("_"):
            continue
        yield f"name {path}.{name}"
        member = getattr(kind, name, None)
        if callable(member) and not inspect.ismethoddescriptor(member) and not inspect.isbuiltin(member):
            yield from _arguments(f"{path}.{name}", member)


def _arguments(path, function):
    """An argument may gain a default or a place, so each way to give it is a fact of its own."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        yield f"argument {path}({parameter.name})"
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            yield f"argument {path}({parameter.name}) has place {place}"
        if parameter.default is not parameter.empty:
            yield f"argument {path}({parameter.name}) may be left out"
        if isinstance(parameter.default, str | int | float):
            yield f"argument {path}({parameter.name}) defaults to {parameter.default!r}"


def flags(command=cli, path="c4oracle"):
    yield f"command {path}"
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for place, argument in enumerate(arguments):
        yield f"command {path} takes argument {place}"
        if argument.nargs == -1:
            yield f"command {path} repeats argument {place}"
        if not argument.required:
            yield f"command {path} may lack argument {place}"
        for choice in getattr(argument.type, "choices", ()):
            yield f"command {path} takes argument {place} = {choice}"
    for option in command.params:
        if isinstance(option, click.Option):
            yield from _option_facts(path, option)
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from flags(command.get_command(None, name), f"{path} {name}")


def _option_facts(path, option):
    for spelling in [*option.opts, *option.secondary_opts]:
        flag = f"flag {path} {spelling}"
        yield f"{flag} {'stands alone' if option.is_flag else 'takes a value'}"
        if option.multiple:
            yield f"{flag} repeats"
        if not option.required:
            yield f"{flag} may be left out"
        if not option.is_flag and isinstance(option.default, str | int | float):
            yield f"{flag} defaults to {option.default!r}"
        for choice in getattr(option.type, "choices", ()):
            yield f"{flag} = {choice}"


def key_paths(path, value):
    """Each key of a JSON value, with the kinds of value that it held."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_paths(f"{path}.{key}", inner)
    elif isinstance(value, list):
        yield f"json {path} is a list"
        for inner in value:
            yield from key_paths(f"{path}[]", inner)
    else:
        yield f"json {path} is {type(value).__name__}"


def _run(*arguments):
    result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def json_keys(folder):
    database = folder / "4x4.c4db"
    _run("db", "build", database, "--depth", 16, *SMALL)
    small = ("--db", database)
    _run("train", "tabular", "-o", folder / "run", "--games", 1, *small)
    backwards = folder / "backwards.py"
    backwards.write_text(
        "from c4oracle.db import Oracle\n"
        f"oracle = Oracle({str(database)!r})\n"
        "def value(boards):\n"
        "    return -1.0 * oracle.label(boards, moves=False).values\n"
    )
    commands = {
        "analyze": ("analyze", GAME, "--json"),
        "db info": ("db", "info", database, "--json"),
        "db verify": ("db", "verify", database, "--json"),
        "grade": ("grade", "lookahead:1", "--suite", "quick", "--json", "-"),
        "grade of a function": ("grade", f"{backwards}:value", "--suite", "quick", *small, "--json", "-"),
        "grade of a run": ("grade", folder / "run", "--suite", "quick", *small, "--json", "-"),
        "match": ("match", "random", "lookahead:2", "--openings", 4, *small, "--json", "-"),
        "ladder": ("ladder", "random", "--games", 4, *small, "--json", "-"),
        "exploit": ("exploit", "random", *small, "--json", "-"),
        "review": ("review", "1212131", "12", *small, "--json", "-"),
    }
    for name, arguments in commands.items():
        yield from key_paths(name, json.loads(_run(*arguments)))


def file_columns(folder):
    positions = folder / "positions.txt"
    positions.write_text(f"{GAME}\n")
    database = folder / "line.c4db"
    _run("db", "build", database, "--depth", 13, "--root", GAME)
    commands = {
        "label": ("label", positions, "-o"),
        "label --weak": ("label", positions, "--weak", "-o"),
        "sample": ("sample", "-n", 2, "--max-ply", 4, "--encoding", "planes", "-o"),
        "suite": ("suite", "quick", "--labels", "--encoding", "planes", "-o"),
        "match": ("match", "random", "random", "--games", 2, *SMALL, "--save"),
        "db export": ("db", "export", database, "-o"),
    }
    for name, arguments in commands.items():
        for extension in ("csv", "jsonl", "npz"):
            output = folder / f"output.{extension}"
            _run(*arguments, output)
            for column in _columns_of(output):
                yield f"column {name} .{extension} {column}"


def _columns_of(path):
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays.files
    first_line = path.read_text().splitlines()[0]
    return first_line.split(",") if path.suffix == ".csv" else list(json.loads(first_line))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        facts = {*python_names(), *flags(), *json_keys(folder), *file_columns(folder)}
    print("\n".join(sorted(facts)))


if __name__ == "__main__":
    main()
