"""Runs, seeds and steps, from the names that people give checkpoints."""

import pytest

from c4oracle.rl_eval.agents.names import expand_folders
from c4oracle.rl_eval.grading.runs.grouping import find_runs, fitting_pattern
from c4oracle.solver import InputError


def read(names, pattern=None):
    names = names.split() if isinstance(names, str) else names
    return find_runs(names, [None] * len(names), fitting_pattern(pattern, names))


def groups_of(runs):
    return [place.group for place in runs.places]


@pytest.mark.parametrize(
    ("template", "group", "unit"),
    [
        ("runs/seed{seed}/step_{step}.onnx", "runs", "step"),
        ("/home/me/work-2/runs/seed{seed}/step_{step}.onnx", "runs", "step"),
        ("ppo_seed{seed}_{step}_steps.zip", "ppo", "step"),
        ("ppo_seed_{seed}_{step}_steps.zip", "ppo", "step"),
        ("seed={seed}/model-epoch=0{thousands}-step={step}.ckpt", "model", "step"),
        ("dqn_s{seed}_{thousands}k.pt", "dqn", "step"),
        ("dqn_s{seed}_{thousands}k_steps.pt", "dqn", "step"),
        ("lr0.001/seed_{seed}/ckpt_00{step}.pt", "lr0.001", "checkpoint"),
        ("lr1e-4_seed{seed}_step{step}.pth.tar", "lr1e-4", "step"),
        ("bs_64_step_{step}_seed_{seed}.pt", "bs_64", "step"),
        ("n_steps=128/seed{seed}/iter{step}.pt", "n_steps=128", "iteration"),
        ("ppo_epochs4_seed{seed}_step{step}.pt", "ppo_epochs4", "step"),
        ("az/seed{seed}/epoch={step}-val_loss=0.{thousands}{seed}.ckpt", "az", "epoch"),
        ("az/seed{seed}/checkpoint-{step}/model.safetensors", "az/model", "checkpoint"),
        ("netSeed{seed}Episode{step}.h5", "net", "episode"),
        ("a/seed{seed}/{thousands}_epochs_{step}_steps.pt", "a", "step"),
        ("a/seed{seed}/global_step_{step}.onnx+guard=2", "a", "step"),
    ],
)
def test_seeds_of_one_configuration(template, group, unit):
    cases = [(seed, step) for seed in (0, 1, 42) for step in (1000, 2000, 9000)]
    runs = read([template.format(seed=seed, step=step, thousands=step // 1000) for seed, step in cases])
    assert [(place.seed, place.step) for place in runs.places] == cases
    assert {(place.group, place.unit) for place in runs.places} == {(group, unit)}
    assert runs.sequences() == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert runs.notes == []


def test_steps_are_ordered_by_their_values():
    runs = read("net_1.5M.pt net_500k.pt net_1M.pt")
    assert runs.successive_pairs() == [(2, 1), (0, 2)]


@pytest.mark.parametrize(
    "names",
    [
        "lr0.1/step_1.pt lr0.01/step_2.pt",
        "ppo_step1.pt dqn_step2.pt",
        "a/step_1.pt a/epoch_2.pt",
        "a/step_1.pt a/step_2.onnx",
        "a/step_1.pt a/step_2.pt+guard=2",
        "a/step_1.pt a/best.pt a/final.pt",
        "seed0.onnx seed1.onnx seed2.onnx",
        "seed1000.onnx seed2000.onnx seed3000.onnx",
        "lookahead:2 lookahead:4 mcts:1000 mcts:2000",
        "ppo_100k_steps/final.zip ppo_200k_steps/final.zip",
        "epochs10/net.pt epochs20/net.pt",
        "dqn_buffer_10k.pt dqn_buffer_100k.pt",
        "exec:./engine_1000 exec:./engine_2000",
        "resnet_1000.pt resnet_2000.pt",
        "net_lr0.001.pt net_lr0.01.pt",
    ],
)
def test_what_is_not_one_run_is_not_joined(names):
    assert read(names).successive_pairs() == []


@pytest.mark.parametrize(
    "names",
    [
        "model_0.pt model_1.pt model_2.pt",
        "net_64.pt net_128.pt net_256.pt",
        "seed0/net_64.pt seed0/net_128.pt seed0/net_256.pt",
        "net_20240100.pt net_20240217.pt",
        "net_20240110.pt net_20240120.pt net_20240130.pt",
        "weights.01-0.53.h5 weights.02-0.41.h5",
        "net_s1000.pt net_s2000.pt",
        "run_1/step_1.pt run_2/step_2.pt",
        "step=1-kl=0.25.ckpt step=2-kl=0.5.ckpt",
        "step_1_20240101-1200.pt step_2_20240101-1300.pt",
    ],
)
def test_unclear_names_are_not_joined_and_the_user_is_told(names):
    runs = read(names)
    assert runs.successive_pairs() == []
    assert len(set(groups_of(runs))) == len(runs.places)
    assert "--name-pattern" in runs.notes[0]


@pytest.mark.parametrize(
    "names",
    [
        "net1000.pt net2000.pt net5000.pt",
        "s0_100.pt s0_200.pt s0_500.pt",
        "000005.pt 000007.pt 000012.pt",
        "s0/n_1.pt s0/n_2.pt s0/n_3.pt",
    ],
)
def test_a_guessed_step_is_owned_up_to(names):
    runs = read(names)
    assert runs.sequences() == [[0, 1, 2]]
    assert "was read as its step" in runs.notes[0]


@pytest.mark.parametrize(
    "names", ["epoch=0-step=90.ckpt epoch=1-step=50.ckpt", "step5_loss0.1.pt step5_loss0.2.pt step6_loss0.1.pt"]
)
def test_counters_that_clash_give_no_curve(names):
    runs = read(names)
    assert runs.sequences() == []
    assert "cannot both be steps of one run" in runs.notes[0]


def test_seeds_without_steps_are_one_group():
    assert groups_of(read("a/seed0.onnx a/seed1.onnx b/seed0.onnx")) == ["a", "a", "b"]


def test_a_run_with_no_seed_is_not_pooled():
    assert groups_of(read("a_step1.pt a_seed1_step1.pt a_seed2_step1.pt")) == ["a (no seed)", "a", "a"]


def test_one_seed_twice_is_not_pooled():
    assert groups_of(read("a_seed1_step1.pt a_s1_step1.pt")) == ["a_seed1", "a_s1"]


@pytest.mark.parametrize(
    ("names", "pattern", "expected"),
    [
        ("model_0.pt model_1.pt", "model_{step}.pt", [("model", None, 0), ("model", None, 1)]),
        ("model_0.pt model_1.pt", "model_{seed}", [("model", 0, None), ("model", 1, None)]),
        ("x/run_1/step_5.pt x/run_2/step_5.pt", "run_{seed}/", [("x/run", 1, 5), ("x/run", 2, 5)]),
        ("net_1000.pt net_2000.pt", "net_{run}", [("net_1000", None, None), ("net_2000", None, None)]),
        ("a_1_ab12.pt a_2_ff00.pt", "a_{step}_*", [("a", None, 1), ("a", None, 2)]),
    ],
)
def test_a_pattern_settles_it(names, pattern, expected):
    runs = read(names, pattern)
    assert [(place.group, place.seed, place.step) for place in runs.places] == expected
    assert runs.notes == []


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("net_{stpe}", "must be made of"),
        ("net", "must be made of"),
        ("{step}_{step}", "only once"),
        ("*a*b*c*", "more than 3"),
        ("other_{step}", "fits no agent's name"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        read("net_1.pt", pattern)


def own_runs(*runs):
    """Two checkpoints for each (folder, learner, seed, further facts)."""
    names = []
    trainings = []
    for folder, learner, seed, facts in runs:
        for index in range(2):
            names.append(f"{folder}/checkpoint-00{index}.c4ckpt")
            trainings.append({"learner": learner, "seed": seed, "games": 50 * index + seed, **facts})
    return find_runs(names, trainings)


def test_own_checkpoints_say_their_seeds_and_games():
    runs = own_runs(("td-3", "td", 3, {}), ("td-4", "td", 4, {}))
    assert [(place.group, place.seed, place.step) for place in runs.places[1:3]] == [("td", 3, 53), ("td", 4, 4)]


def test_own_checkpoints_of_two_seeds_in_one_folder_are_two_runs():
    assert own_runs(("all", "td", 3, {}), ("all", "td", 4, {})).sequences() == [[0, 1], [2, 3]]


def test_own_runs_pool_only_if_trained_alike():
    plain = {"settings": {"rate": 1, "size": 5}}
    quick = {"settings": {"rate": 2, "size": 5}}
    runs = own_runs(("a", "td", 0, plain), ("b", "td", 1, plain), ("x/0", "td", 0, quick), ("x/1", "dqn", 1, plain))
    assert groups_of(runs)[::2] == ["td", "td", "x (rate=2)", "x (dqn)"]


def test_own_runs_with_unknown_settings_go_by_their_folders():
    assert groups_of(own_runs(("plain", "td", 0, {}), ("traces", "td", 1, {})))[::2] == ["plain", "traces"]


def test_a_folder_of_runs_stands_for_all_their_models(tmp_path):
    files = ["a/seed2/final.pt", "a/seed2/saved/step_1.pt", "a/seed10/step_1.pt", "b/step_1.zip"]
    for file in [*files, ".hidden/step_1.pt"]:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    (tmp_path / "a" / "latest").symlink_to(tmp_path / "a" / "seed2")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert expand_folders([tmp_path]) == [str(tmp_path / file) for file in files]


def test_a_folder_with_models_stands_for_those_alone(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "a.pt").touch()
    (tmp_path / "b.pt").touch()
    assert expand_folders([tmp_path]) == [str(tmp_path / "b.pt")]


@pytest.mark.parametrize("template", ["ppo/step_{:_}.pt", "ppo_{:_}_steps.zip", "ppo/step={:,}.pt"])
def test_steps_with_their_digits_in_groups(template):
    steps = [50_000, 100_000, 1_024_000]
    runs = read([template.format(step) for step in steps])
    assert [place.step for place in runs.places] == steps
    assert set(groups_of(runs)) == {"ppo"}


def test_a_numbered_run_is_not_joined_to_its_step():
    assert [place.step for place in read("ppo_1_500_steps.zip ppo_1_1000_steps.zip").places] == [500, 1000]


def test_a_tagged_checkpoint_stays_on_its_curve():
    runs = read("ppo/step_100.pt ppo/step_200_best.pt ppo/step_300.pt ppo/final_step_400.pt")
    assert [(place.run, place.step) for place in runs.places] == [("ppo", step) for step in (100, 200, 300, 400)]


def test_a_tagged_copy_does_not_spoil_the_curve():
    runs = read("ppo/step_100.pt ppo/step_200.pt ppo/step_200_best.pt")
    assert [(place.run, place.step) for place in runs.places[:2]] == [("ppo", 100), ("ppo", 200)]
