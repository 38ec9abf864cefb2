"""Runs the examples in the docs, a page at a time, in order.

A block with a `title` is saved under that name. One after `<!-- not run -->` is left out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

BLOCK = re.compile(r'^(<!-- not run -->\n)?```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    return [block[1:] for block in BLOCK.findall(page.read_text()) if not block[0] and block[1] in RUNNERS]


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, title, code in examples(page):
        for module in re.findall(r"^(?:import|from) (torch|sb3_contrib)", code, re.MULTILINE):
            pytest.importorskip(module)
        if title:
            (tmp_path / title).write_text(code)
        else:
            done = subprocess.run(
                [*RUNNERS[language], code], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"
