"""Runs the examples in the docs, a page at a time, in order.

A block with a `title` is saved under that name. One after `<!-- not run -->` is left out.
A `text` block after `<!-- output -->` must be what the last example printed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

BLOCK = re.compile(
    r'^(<!-- (?P<mark>not run|output) -->\n)?```(?P<language>\w+)( title="(?P<title>.+?)")?\n(?P<code>.*?)^```',
    re.MULTILINE | re.DOTALL,
)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *(page for folder in ("benchmarks", "db", "rl_eval", "solver") for page in (ROOT / folder).rglob("README.md")),
]


def blocks(page):
    found = BLOCK.finditer(page.read_text())
    return [
        block for block in found if block["mark"] == "output" or (block["language"] in RUNNERS and not block["mark"])
    ]


def run_example(language, code, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*RUNNERS[language], code], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


def trimmed_lines(text):
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples(page, tmp_path):
    printed = ""
    for block in blocks(page):
        for module in re.findall(r"^(?:import|from) (torch|sb3_contrib|pandas)", block["code"], re.MULTILINE):
            pytest.importorskip(module)
        if block["mark"] == "output":
            assert trimmed_lines(printed) == trimmed_lines(block["code"])
        elif block["title"]:
            (tmp_path / block["title"]).write_text(block["code"])
        else:
            printed = run_example(block["language"], block["code"], tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text)
    linked = [page.parent / (target or page.name) for target, _ in links]
    named = [
        ROOT / path
        for path in re.findall(r"`((?:solver|db|rl_eval|cli|tests|tools|benchmarks|examples)/[\w/.]*)`", text)
    ]
    assert [path for path in linked + named if not path.exists()] == []
    assert [
        anchor for path, (_, anchor) in zip(linked, links, strict=True) if anchor and anchor not in anchors(path)
    ] == []
