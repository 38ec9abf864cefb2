"""The checkpoints of a folder share one worker, and nothing else."""

from pathlib import Path

import pytest
import torch

from c4oracle.rl_eval import compare, grade

NET = """
import os

import torch
from helper import answers

with open("loads", "a") as file:
    print(os.getpid(), file=file)


class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(42, 7)
        self.noise = torch.randn(7)

    def forward(self, boards):
        if boards.shape[1:] != (6, 7):
            raise ValueError("not a board")
        key = boards.numpy().tobytes()
        return answers.setdefault(key, super().forward(boards.flatten(1)) + self.noise)
"""
ONLY_ONCE = """
import sys
assert not hasattr(sys, "has_run"), "registered twice"
sys.has_run = True
"""
FILES = ["run/1.pt", "run/2.pt", "run/3.pt"]
SETTINGS = {"model": "net.py:Net", "encoding": "canonical", "output": "logits", "check_wiring": False}


@pytest.fixture(autouse=True)
def run_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()
    Path("helper.py").write_text("answers = {}")
    for seed, file in enumerate(FILES):
        torch.manual_seed(seed)
        torch.save(torch.nn.Linear(42, 7).state_dict(), file)


def processes():
    return len(set(Path("loads").read_text().split()))


@pytest.mark.slow
def test_one_process_gives_each_the_grade_that_it_gets_alone():
    Path("net.py").write_text(NET)
    reports = compare(FILES, "quick", **SETTINGS).reports
    assert processes() == 1
    assert reports[2].metrics == grade(FILES[2], "quick", **SETTINGS).metrics
    assert reports[2].metrics != reports[0].metrics


@pytest.mark.slow
def test_a_model_that_cannot_be_imported_twice_gets_a_new_process():
    Path("net.py").write_text(ONLY_ONCE + NET)
    assert len(compare(FILES[:2], "quick", **SETTINGS).reports) == 2
    assert processes() == 2
