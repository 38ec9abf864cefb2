"""The short form of examples/tutorial.py."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_training_on_mined_mistakes_raises_the_grade():
    pytest.importorskip("torch")
    done = subprocess.run([sys.executable, ROOT / "examples/tutorial.py", "--short"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    least_gain = re.search(r"Gain: \S+ points \((\S+) to", done.stdout)[1]
    assert float(least_gain) > 0
