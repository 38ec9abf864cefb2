"""Every setting of an agent is applied or refused."""

import pytest

from c4oracle.rl_eval import AgentError, compare, export_suite, grade, load_agent, load_suite, match

pytest.importorskip("onnxruntime")
SUITE = load_suite("quick")[:200]


def metrics(agent, **settings):
    return grade(agent, SUITE, check_wiring=False, mirror_pass=False, **settings).metrics


def centre(planes):
    return {"logits": [[0, 1, 2, 3, 2, 1, 0]] * len(planes), "value": [0.0] * len(planes)}


@pytest.mark.parametrize("setting", [{"simulations": 16}, {"temperature": 1}, {"guard": 2}, {"mirror": True}])
def test_a_loaded_agent_takes_what_changes_its_play(setting):
    agent = load_agent("alphazero:2")
    plain = metrics(agent)
    assert metrics(agent, **setting) == metrics("alphazero:2", **setting) != plain
    assert metrics(agent) == plain


@pytest.mark.parametrize("setting", ["simulations", "temperature", "guard"])
def test_zero_takes_a_setting_off(setting):
    assert metrics(load_agent(f"alphazero:2+{setting}=2"), **{setting: 0}) == metrics("alphazero:2")


def test_the_report_says_what_was_applied():
    report = grade(load_agent("alphazero:2"), SUITE, simulations=4, temperature=0.5, check_wiring=False)
    assert report.agent == "alphazero:2+simulations=4+temperature=0.5"
    assert (report.settings.simulations, report.settings.temperature) == (4, 0.5)


@pytest.mark.parametrize(("simulations", "name"), [(0, "alphazero:2"), (16, "alphazero:2+simulations=16")])
def test_a_name_loses_a_setting_that_is_replaced(simulations, name):
    assert load_agent(load_agent("alphazero:2", simulations=4), simulations=simulations).name == name


def test_a_new_name_leaves_the_callers_agent_alone():
    agent = load_agent("random")
    assert grade(agent, SUITE, name="mine").agent == "mine"
    assert agent.name == "random"


@pytest.mark.parametrize(
    ("agent", "setting", "value"),
    [
        ("lookahead:2", "simulations", 16),
        ("mcts:10", "simulations", 16),
        ("lookahead:2", "encoding", "auto"),
        ("alphazero:2", "encoding", "planes"),
        ("alphazero:2", "value_side", "opponent"),
        ("alphazero:2", "move_time", 1),
        (centre, "move_time", 1),
        (centre, "model", "net.py:Net"),
        (lambda observation, configuration: 0, "value_range", (0, 1)),
        (load_agent(centre), "encoding", "planes"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(agent, setting, value):
    with pytest.raises(AgentError, match=f"cannot take the setting --{setting.replace('_', '-')}"):
        grade(agent, SUITE, **{setting: value})


def test_a_loaded_agent_may_be_told_its_own_wiring():
    assert metrics(load_agent(centre, encoding="planes"), encoding="planes") == metrics(centre)


def test_a_bare_action_has_nothing_to_average():
    with pytest.raises(AgentError, match="nothing to average"):
        metrics(lambda boards: {"action": [3] * len(boards)}, mirror=True)


def test_a_shared_setting_goes_to_those_that_can_take_it_and_their_names_say_so():
    result = match(centre, "random", 2, encoding="planes", simulations=2, analyse=False)
    assert (result.a, result.b) == ("centre+simulations=2", "random")


def test_a_shared_setting_that_none_can_take_is_refused():
    with pytest.raises(AgentError, match="no agent here can take the setting --simulations"):
        compare(["random", "centre"], SUITE, simulations=2)


def test_an_agents_own_setting_must_apply_to_it():
    with pytest.raises(AgentError, match="cannot take the setting --simulations"):
        match(centre, "random+simulations=2", 2)


@pytest.mark.slow
def test_an_agent_in_a_worker_takes_or_refuses_a_search(tmp_path):
    path = tmp_path / "agents.py"
    path.write_text(
        "from c4oracle.rl_eval import load_agent\n"
        "network = load_agent('alphazero:2+guard=2')\n"
        "built_in = load_agent('random')\n"
    )
    assert metrics(f"{path}:network", simulations=4) == metrics("alphazero:2+guard=2+simulations=4")
    with pytest.raises(AgentError, match="cannot take the setting --simulations"):
        metrics(f"{path}:built_in", simulations=4)


@pytest.mark.parametrize("setting", [{"temperature": 1}, {"mirror": True}, {"simulations": 2}])
def test_predictions_refuse_what_needs_a_live_agent(tmp_path, setting):
    export_suite(SUITE, tmp_path / "suite.jsonl")
    with pytest.raises(AgentError, match="a predictions file cannot take the setting"):
        grade(None, SUITE, predictions=tmp_path / "suite.jsonl", **setting)
