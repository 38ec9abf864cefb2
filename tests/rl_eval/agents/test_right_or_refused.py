"""An agent is graded as it was trained and as its host would run it; or the report says why that is not known."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, encode, grade, load_agent, load_suite
from c4oracle.rl_eval.agents.external import kaggle
from c4oracle.rl_eval.core.encodings import Encoding

CENTRE = [0.0, 1, 2, 3, 2, 1, 0]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def network():
    """A skilled network, as a function of canonical boards."""
    pytest.importorskip("onnxruntime")
    function = load_agent("alphazero:3").function

    def run(boards):
        boards = np.asarray(boards).reshape(len(boards), 6, 7)
        is_first = np.ones_like(boards) * (np.abs(boards).sum(axis=(1, 2), keepdims=True) % 2 == 0)
        return function(np.stack([boards == 1, boards == -1, boards == 0, is_first], axis=1))

    return run


def untrained(size):
    weights = np.random.default_rng(0).normal(size=(size, 8))

    def run(observations):
        outputs = observations.reshape(len(observations), size) @ weights
        return outputs[:, :7], np.abs(np.tanh(outputs[:, 7]))

    return run


def test_no_skill_on_the_default_input_is_said_first():
    report = grade(untrained(42), "quick")
    assert report.findings[0].startswith("Its input is unconfirmed")
    assert str(report).splitlines()[2].startswith("! Its input is unconfirmed")
    assert grade(untrained(42), "quick", encoding="canonical").unconfirmed is None


def test_skill_confirms_the_default_input(network):
    assert grade(network, "quick").unconfirmed is None


def test_with_no_skill_no_range_is_guessed_and_nothing_is_found():
    report = grade(untrained(84), "quick", encoding="auto")
    assert report.settings.value_range == (-1, 1)
    assert "No wiring shows skill" in report.unconfirmed
    assert "found" not in str(report)


def test_wirings_that_are_too_close_are_both_named_and_neither_found(network):
    def all_but_ignores_its_third_plane(planes):
        outputs = network(planes[:, 0] - planes[:, 1])
        return outputs["logits"], 0.98 * outputs["value"] + 0.01 * np.tanh(planes[:, 2].mean(axis=(1, 2)))

    report = grade(all_but_ignores_its_third_plane, "quick", encoding="auto")
    assert report.unconfirmed.count("--encoding ") == 2
    assert "found" not in str(report)


@pytest.mark.slow
@pytest.mark.parametrize(
    "planes", [",".join(order) for order in itertools.permutations(["mover", "opponent", "turn"])][2:5]
)
def test_the_turn_may_be_anywhere_among_the_planes(network, planes):
    places = {name: index for index, name in enumerate(planes.split(","))}

    def agent(observations):
        if observations.shape[1:] != (3, 6, 7):
            raise ValueError("three planes")
        boards = observations[:, places["mover"]] - observations[:, places["opponent"]]
        true_turn = 1 - 2 * (np.abs(boards).sum(axis=(1, 2), keepdims=True) % 2)
        return network(boards * (observations[:, places["turn"]] == true_turn))

    assert load_agent(agent, encoding="auto").encoding == Encoding.parse(planes)


def test_values_that_clip_would_flatten_get_a_range_and_no_diagnosis(network):
    def raw(boards):
        outputs = network(boards)
        return outputs["logits"], outputs["value"] + 5

    with pytest.raises(AgentError, match=r"--value-range LOSS,WIN; here it runs from 4") as refusal:
        grade(raw, "quick", encoding="canonical")
    assert "--clip" not in str(refusal.value)
    report = grade(raw, "quick", encoding="canonical", clip=True, check_wiring=False)
    assert report.diagnoses == []
    assert any("--clip changed 100% of its values" in finding for finding in report.findings)


def test_a_discount_is_tried_before_the_scale_is_called_wrong():
    suite = load_suite("standard")
    labels = suite.labels
    discounted = grade(predictions={"value": 0.75 * labels.values * 0.9 ** (labels.plies_to_end - 1.0)}, suite=suite)
    assert discounted.diagnoses == []
    assert any("give --discount" in finding for finding in discounted.findings)
    shrunk = grade(predictions={"value": labels.values * 0.3}, suite=suite)
    assert [diagnosis.code for diagnosis in shrunk.diagnoses] == ["value_scale"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "array"),
    [
        ("numpy", "numpy.array({})"),
        ("torch", "torch.tensor({}).bfloat16()"),
        ("jax.numpy", "jax.numpy.array({}, 'bfloat16')"),
    ],
)
def test_a_named_tuple_from_a_file_keeps_its_q_values(library, array):
    pytest.importorskip(library)
    Path("mine.py").write_text(f"""
import collections, {library}
Output = collections.namedtuple("Output", "q_values hidden")
def agent(boards):
    return Output({array.format("[[0, 0.25, 0.5, 0.75, 0.5, 0.25, 0]] * len(boards)")}, "state")
""")
    assert "q_mse" in grade("mine.py:agent", "quick", limit=50, encoding="canonical", check_wiring=False).metrics


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["version", "averaged", "lazy"])
def test_an_ordinary_checkpoint_loads(kind):
    torch = pytest.importorskip("torch")

    def new():
        return torch.nn.Sequential(
            torch.nn.Flatten(), torch.nn.LazyLinear(7) if kind == "lazy" else torch.nn.Linear(42, 7)
        )

    net = new()
    net(torch.zeros(1, 6, 7))
    saved = {
        "version": {"model": net.state_dict(), "torch": torch.__version__},
        "averaged": torch.optim.swa_utils.AveragedModel(net).state_dict(),
        "lazy": {"policy_net": net.state_dict()},
    }
    torch.save(saved[kind], "net.pt")
    options = {"suite": "quick", "encoding": "canonical", "check_wiring": False}
    assert grade("net.pt", model=new, **options).metrics == grade(net, **options).metrics


def trained(algorithm, low, high, **normalising):
    sb3 = pytest.importorskip("stable_baselines3")
    import gymnasium
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    boards = encode(["4453", "1", "", "22671"], "marks:flat" if low == 0 else "signed:flat")

    class Env(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(low, high, (42,))
        action_space = gymnasium.spaces.Discrete(7)

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return boards[0], {}

        def step(self, action):
            return boards[self.np_random.integers(4)], 1.0, False, False, {}

    env = DummyVecEnv([Env])
    env = VecNormalize(env, **normalising) if normalising else env
    settings = {"n_steps": 32, "batch_size": 32, "n_epochs": 1} if algorithm == "PPO" else {"buffer_size": 100}
    model = getattr(sb3, algorithm)("MlpPolicy", env, seed=0, **settings).learn(32)
    model.save("model.zip")
    return model


@pytest.mark.slow
def test_a_declared_space_of_0_to_2_gets_marks():
    model = trained("PPO", 0, 2)
    for agent in (model, "model.zip"):
        report = grade(agent, "quick", limit=60)
        assert report.settings.encoding.startswith("marks")
        assert report.unconfirmed


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_vec_normalize_is_applied_or_refused(algorithm):
    model = trained(algorithm, -1, 1, norm_obs=True)
    games = load_suite("quick").games[:200]
    normalised = model.get_vec_normalize_env().normalize_obs(encode(games.moves(), "signed:flat"))
    reply = load_agent(model, encoding="signed:flat").reply(games, None)
    assert reply.preference.argmax(axis=1).tolist() == model.predict(normalised, deterministic=True)[0].tolist()
    for without_statistics in ("model.zip", type(model).load("model.zip")):
        with pytest.raises(AgentError, match="trained under VecNormalize"):
            load_agent(without_statistics, encoding="signed:flat")


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "normalising"), [("DQN", {}), ("PPO", {"norm_obs": False})])
def test_a_zip_that_took_raw_boards_loads(algorithm, normalising):
    model = trained(algorithm, -1, 1, **normalising)
    assert load_agent("model.zip", encoding="signed:flat").move("44") == load_agent(model, encoding="signed:flat").move(
        "44"
    )


PLAYS_3 = "def agent(obs, config):\n    return 3\n"
FORFEITS = {
    "byte-order mark": ("\ufeff" + PLAYS_3, "byte-order mark"),
    "a late import": ("def agent(obs, config):\n    import helper\n    return helper.MOVE\n", "only while it loads"),
    "an installed name": ("import csv\ndef agent(obs, config):\n    return csv.MOVE\n", "installed package"),
    "an attribute": ("def agent(obs, config):\n    return 3 if config.__raw_path__ else 0\n", "only as configuration"),
    "__file__": ("HERE = __file__\n" + PLAYS_3, "no __file__"),
}


@pytest.mark.parametrize(("code", "cause"), FORFEITS.values(), ids=FORFEITS)
def test_a_submission_that_kaggle_forfeits_is_not_graded(code, cause):
    Path("main.py").write_text(code, "utf-8")
    for name in ("helper.py", "csv.py"):
        Path(name).write_text("MOVE = 3\n")
    with pytest.raises(AgentError, match=cause):
        grade("main.py", "quick", limit=5)


def test_a_move_past_the_games_spare_seconds_is_a_forfeit(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(kaggle.time, "perf_counter", lambda: clock[0])
    spare = []

    def takes_27_seconds(observation, configuration):
        clock[0] += 27
        spare.append(observation.remainingOverageTime)
        return 0

    agent = load_agent(takes_27_seconds)
    assert [agent.move(moves) for moves in ("", "44", "4455", "4")] == [0, 0, -1, 0]
    assert spare == [60, 35, 10, 60]
    assert "ran out of time" in agent.notes[0]


def test_a_submission_that_never_moves_is_stopped(monkeypatch):
    monkeypatch.setattr(kaggle, "OVERAGE_SECONDS", 0.1)
    Path("main.py").write_text("def agent(obs, config):\n    while True:\n        pass\n")
    with pytest.raises(AgentError, match=r"no move in 0\.2 s"):
        grade("main.py", "quick", limit=5, move_time=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("encoding", "most_traces"), [("planes", 3), (None, 35)])
def test_a_jitted_function_is_traced_at_few_sizes(encoding, most_traces):
    jax = pytest.importorskip("jax")
    shapes = []

    @jax.jit
    def jitted(planes):
        shapes.append(planes.shape)
        return jax.numpy.einsum("nphw,ph->nw", planes, np.ones((2, 6))) + np.array(CENTRE)

    report = grade(lambda planes: np.asarray(jitted(planes)), encoding=encoding)
    assert {shape[0] for shape in shapes} <= {64, 256, 1024}
    assert len(shapes) <= most_traces
    if encoding:
        assert report.metrics == grade(lambda planes: planes.sum(axis=(1, 2)) + CENTRE, encoding=encoding).metrics
