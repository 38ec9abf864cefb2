"""Kaggle submissions, run by the host's rules."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, grade, load_agent
from c4oracle.rl_eval.agents.external import kaggle
from c4oracle.rl_eval.agents.external.kaggle import FORFEIT, ruling_on

RECORDER = """
import json

def agent(observation, configuration):
    return 0

class Recorder:
    def __call__(self, observation, configuration):
        with open("seen.jsonl", "a") as file:
            print(json.dumps([observation, vars(configuration), __name__]), file=file)
        return 3

last = Recorder()
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def host():
    return pytest.importorskip("kaggle_environments").make("connectx")


def submission(code):
    path = Path("submission.py").resolve()
    path.write_text(code)
    return str(path)


def archive(files, entry_type=tarfile.REGTYPE):
    path = Path("submission.tar.gz")
    with tarfile.open(path, "w:gz") as packed:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            entry.type = entry_type
            packed.addfile(entry, io.BytesIO(text.encode()))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("reply", [3, None, np.int64(3), np.array(3), True, "3", [3], 3.5, -1, 10**30], ids=repr)
def test_a_reply_is_judged_as_the_host_judges_it(host, reply):
    state = host.step([reply, 0])[0]
    assert ruling_on(reply).action == (FORFEIT if state.status == "INVALID" else state.action)


@pytest.mark.slow
def test_the_last_callable_is_given_what_the_host_gives_it(host):
    path = submission(RECORDER)
    host.run([path, path])
    from_the_host = [json.loads(line) for line in Path("seen.jsonl").read_text().splitlines()]
    Path("seen.jsonl").unlink()
    agent = load_agent(path)
    for ply in range(len(from_the_host)):
        agent.move("4" * ply)
    from_us = [json.loads(line) for line in Path("seen.jsonl").read_text().splitlines()]
    assert from_us == from_the_host


@pytest.mark.slow
def test_a_note_says_when_the_last_callable_is_not_agent():
    agent = load_agent(submission(RECORDER))
    assert agent.move("") == 3
    assert "`last` and not `agent`" in agent.notes[0]


def test_a_numpy_integer_is_an_illegal_move_with_a_note():
    agent = load_agent(lambda observation, configuration: np.int64(3))
    assert agent.move("") == FORFEIT
    assert any("numpy.int64" in note for note in grade(agent, "tactics").notes)


def test_the_move_time_is_in_the_configuration():
    assert load_agent(lambda _, config: config.actTimeout + config["timeout"], move_time=3).move("") == 6


@pytest.mark.slow
def test_a_removed_numpy_alias_is_put_back_with_a_note():
    agent = load_agent(submission("import numpy as np\ndef act(observation): return np.int(2.5)"))
    assert agent.move("") == 2
    assert "np.int" in agent.notes[0]


@pytest.mark.slow
def test_an_archive_runs_its_main_with_its_other_files():
    files = {"./main.py": "from parts.model import W\ndef act(obs, config): return W", "parts/model.py": "W = 5"}
    assert load_agent(archive(files)).move("") == 5


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", "def act(obs, config): "], ids=["in loading", "in a move"])
def test_the_hosts_own_folder_gets_advice(start):
    with pytest.raises(AgentError, match="exists only on Kaggle"):
        load_agent(archive({"main.py": f"{start}open('/kaggle_simulations/agent/weights')"})).move("")


@pytest.mark.parametrize(
    ("files", "entry_type", "fault"),
    [
        ({"../main.py": ""}, tarfile.REGTYPE, "outside the archive's folder"),
        ({"main.py": ""}, tarfile.SYMTYPE, "a link or a device"),
        ({"folder/main.py": ""}, tarfile.REGTYPE, "no main.py at its top level"),
        ({"main.py": "#" * 101}, tarfile.REGTYPE, "more than the limit"),
    ],
)
def test_a_bad_archive_is_refused(files, entry_type, fault, monkeypatch):
    monkeypatch.setattr(kaggle, "MAX_BYTES", 100)
    with pytest.raises(AgentError, match=fault):
        kaggle.unpack(archive(files, entry_type), Path("unpacked"))


def test_a_cut_off_archive_is_refused():
    path = archive({"main.py": str(list(range(5000)))})
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(AgentError, match="cannot be unpacked"):
        kaggle.unpack(path, Path("unpacked"))
