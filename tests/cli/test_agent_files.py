"""No output replaces a file that an agent is loaded from."""

import pytest

from tests.support import BAD_INPUT

FILES = ["agent.py", "net.onnx", "net.onnx.data", "net.pt", "runs/a/step_1.zip", "engine.js"]


@pytest.fixture(autouse=True)
def _agents_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "a").mkdir(parents=True)
    for name in FILES:
        (tmp_path / name).write_text("mine")


@pytest.mark.parametrize(
    ("agent", "output"),
    [
        (["agent.py:policy"], "agent.py"),
        (["agent:policy"], "agent.py"),
        (["net.onnx+temperature=0.5"], "net.onnx"),
        (["net.pt", "--model", "agent.py:Net(8, 'a:b')"], "agent.py"),
        (["net.pt+model=agent.py:Net"], "agent.py"),
        (["net.onnx"], "net.onnx.data"),
        (["exec:sh -c true"], "agent.py"),
        (["runs"], "runs/a/step_1.zip"),
        (["exec:sh engine.js"], "engine.js"),
    ],
)
@pytest.mark.parametrize(
    "command",
    [
        ["grade", "--json"],
        ["match", "random", "--json"],
        ["ladder", "--json"],
        ["exploit", "--json"],
        ["mine", "--format", "csv", "-o"],
    ],
    ids=lambda command: command[0],
)
def test_it_is_refused(run, tmp_path, command, agent, output):
    assert "an input" in run(*command, output, *agent, status=BAD_INPUT).stderr
    assert (tmp_path / output).read_text() == "mine"


def test_nor_does_a_sample_replace_a_player(run):
    result = run("sample", "--player", "agent.py:policy", "--format", "csv", "-o", "agent.py", status=BAD_INPUT)
    assert "it is also an input" in result.stderr
