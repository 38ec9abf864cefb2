"""The learners' settings: checked, listed, stored and heeded."""

import hashlib
import json
import shutil
from dataclasses import asdict, fields

import pytest

from c4oracle.rl_eval import AgentError, DqnSettings, TabularSettings, TdSettings, load_agent, train
from c4oracle.rl_eval.agents.checkpoints import Checkpoint
from c4oracle.rl_eval.learning.settings import SETTINGS
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver import InputError
from tests.support import FIXTURES

FORMAT_2_SETTINGS = TabularSettings(games_per_round=8, discount=0.5)


@pytest.fixture
def folder(tmp_path):
    """A run of 8 games with FORMAT_2_SETTINGS."""
    return shutil.copytree(FIXTURES / "run-format-2", tmp_path / "run")


def test_text_is_read_as_the_settings_own_type():
    from_text = TdSettings(batch_size="1e3", epsilon="0.5", method="Sarsa", learn_from_opponent="false")
    assert from_text == TdSettings(batch_size=1000, epsilon=0.5, method="sarsa", learn_from_opponent=False)
    assert from_text.learn_from_opponent is False


def test_stages_may_be_text_or_a_dict_in_any_order():
    assert TabularSettings(temperatures="10:0.5, 0:2") == TabularSettings(temperatures={0: 2, 10: 0.5})


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        ("td", {"epsilom": 0.1}, "takes no 'epsilom': did you mean epsilon"),
        ("tabular", {"simulations": 1}, "takes no 'simulations': choose games_per_round"),
        ("td", {"epsilon": 1.5}, "epsilon must be a number from 0 to 1"),
        ("td", {"learning_rate": "nan"}, "learning_rate must be a number"),
        ("td", {"batch_size": 1.5}, "batch_size must be a whole number"),
        ("td", {"method": "salsa"}, "method must be q or sarsa"),
        ("td", {"learn_from_opponent": "maybe"}, "must be true or false"),
        ("dqn", {"games_per_round": 100_000, "uses_per_move": 100}, "at most 1,000,000"),
        ("tabular", {"temperatures": "0.5"}, "GAMES:VALUE"),
        ("tabular", {"temperatures": "5:1"}, "one at 0"),
        ("tabular", {"temperatures": "0:1,0:2"}, "distinct games"),
        ("tabular", {"temperatures": "0:0"}, "from 0.001"),
        ("td", DqnSettings(), "must be a TdSettings or a dict, not a DqnSettings"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(learner, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(learner, tmp_path / "run", settings=settings)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "discont=1"], "did you mean discount?"),
        (["--set", "discount"], "write NAME=VALUE"),
        (["--set", "discount=1", "--set", "discount=0"], "set twice"),
    ],
)
def test_the_command_refuses_a_bad_setting(run, tmp_path, arguments, message):
    assert message in run("train", "tabular", "-o", tmp_path, "--board", "4x4", *arguments, status=2).stderr


def test_the_command_needs_a_folder_to_train(run):
    assert "--output" in run("train", "tabular", status=2).stderr


def test_the_command_lists_values_ranges_and_meanings(run):
    listed = run("train", "td", "--list-settings", "--set", "trace-decay=0.9").stdout
    assert "epsilon=0.05  (0 to 1)\n    The chance of a random move" in listed
    assert "trace_decay=0.9 " in listed


def test_the_command_lists_a_runs_own_settings(run, folder):
    assert "discount=0.5 " in run("train", "tabular", "-o", folder, "--list-settings").stdout


@pytest.mark.parametrize("learner", SETTINGS)
def test_the_listing_names_every_setting(run, learner):
    listing = run("train", learner, "--list-settings").stdout
    assert [each.name for each in fields(SETTINGS[learner]) if each.name not in listing] == []


@pytest.mark.slow
def test_the_command_stores_its_settings(run, tmp_path):
    run("train", "tabular", "-o", tmp_path, "--board", "4x4", "--games", 1, "--set", "discount=0.25")
    expected = asdict(TabularSettings(discount=0.25))
    assert json.loads((tmp_path / "learner-settings.json").read_text()) == expected
    assert Checkpoint.load(tmp_path / "checkpoint-001.c4ckpt").facts["settings"] == expected


@pytest.mark.slow
def test_a_format_2_run_goes_on_with_its_own_settings(folder):
    train("tabular", folder, games=16, settings={"discount": "0.5"})
    assert load_agent(folder).training["games"] == 16
    assert Checkpoint.load(folder / "resume.npz").facts["settings"] == asdict(FORMAT_2_SETTINGS)


@pytest.mark.parametrize("settings", [{"discount": 0.98}, TabularSettings(games_per_round=8)])
def test_a_run_cannot_change_its_settings(folder, settings):
    with pytest.raises(InputError, match=r"discount 0\.5, not 0\.98"):
        train("tabular", folder, games=16, settings=settings)


def test_damaged_settings_are_refused(folder):
    facts, arrays = Checkpoint.load(folder / "resume.npz")
    Checkpoint(facts | {"settings": {"discount": 7}}, arrays).save(folder / "resume.npz")
    with pytest.raises(AgentError, match="damaged"):
        train("tabular", folder, games=16)


def test_the_defaults_repeat_a_format_1_run(oracle_4x4):
    saved = Checkpoint.load(FIXTURES / "run-format-1" / "resume.npz")
    learner = make_learner("tabular", oracle_4x4, saved.facts["seed"])
    learner.run_round()
    assert learner.weights()["values"].tolist() == saved.arrays["weights/values"].tolist()


QUICK = {
    "tabular": {},
    "dqn": {"games_per_round": 8, "uses_per_move": 1, "epsilon_decay_rounds": 1},
    "td": {"games_per_round": 8, "rarity_exploration": 1, "promotion_score": 0},
    "alphazero": {"games_per_round": 2, "uses_per_move": 1, "simulations": 3},
    "imitation": {"games_per_round": 4, "uses_per_move": 1},
    "supervised": {"games_per_round": 8, "tree_budget": 300, "tree_rounds": 2},
    "distil": {"games_per_round": 8, "teacher": FIXTURES / "run-format-2"},
}
"""Settings under which two rounds are brief, and every other setting has a say in them."""
OTHER_VALUES = {
    "games_per_round": 3,
    "opening_share": 0.5,
    "discount": 0.5,
    "temperatures": "0:1,16:0.01",
    "batch_size": 8,
    "learning_rate": 0.02,
    "halving_rounds": 1,
    "weight_decay": 1,
    "uses_per_move": 2,
    "epsilon_decay_rounds": 100,
    "final_epsilon": 1,
    "method": "sarsa",
    "trace_decay": 1,
    "learn_from_opponent": False,
    "epsilon": 1,
    "rarity_exploration": 0.1,
    "pattern_size": 1,
    "promotion_score": 1,
    "deepest_opponent": 0,
    "held_out_one_in": 2,
    "simulations": 1,
    "root_noise": 1,
    "temperature": 100,
    "result_share": 1,
    "oracle_weight": 1,
    "exploration": 100,
    "size": "large",
    "bfloat16": True,
    "tree_budget": 0,
    "tree_rounds": 1,
    "teach_held_out": True,
    "teacher": FIXTURES / "run-format-1",
}


def learner_with(name, oracle, settings):
    if name != "tabular":
        pytest.importorskip("torch")
    return make_learner(name, oracle, 0, SETTINGS[name](**settings))


def digest_after_two_rounds(learner):
    learner.run_round()
    learner.run_round()
    return hashlib.sha256(b"".join(array.tobytes() for array in learner.weights().values())).digest()


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_every_setting_changes_what_is_learned(name, oracle_4x4):
    def digest(changes):
        return digest_after_two_rounds(learner_with(name, oracle_4x4, QUICK[name] | changes))

    unchanged = digest({})
    assert digest({}) == unchanged
    settings = {each.name for each in fields(SETTINGS[name])} - {"replay_capacity", "start"}
    assert [setting for setting in settings if digest({setting: OTHER_VALUES[setting]}) == unchanged] == []


@pytest.mark.slow
def test_the_replay_keeps_to_its_capacity(oracle_4x4):
    learner = learner_with("dqn", oracle_4x4, {"replay_capacity": 1000})
    for _ in range(3):
        learner.run_round()
    assert 1000 - oracle_4x4.game.max_plies < len(learner.replay) <= 1000


@pytest.mark.slow
def test_a_run_goes_on_from_a_round_with_nothing_to_train_on(oracle_4x4):
    all_held_out = learner_with("td", oracle_4x4, {"games_per_round": 1})
    all_held_out.run_round()
    resumed = learner_with("td", oracle_4x4, {"games_per_round": 1})
    resumed.restore(Checkpoint({"rounds": 1, "games": 1, "status": all_held_out.status}, all_held_out.resume_arrays()))
    assert digest_after_two_rounds(resumed) == digest_after_two_rounds(all_held_out)
