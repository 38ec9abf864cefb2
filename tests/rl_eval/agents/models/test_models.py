"""Model files and live models, against the outputs of the libraries that made them."""

import argparse
import json
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from c4oracle.rl_eval import encode, load_agent
from c4oracle.rl_eval.agents.models import keras as keras_models
from c4oracle.rl_eval.agents.models.formats import as_function, is_model_file, model_function
from c4oracle.rl_eval.agents.names import model_files
from c4oracle.rl_eval.agents.outputs import plain
from c4oracle.rl_eval.core.agent import AgentError

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
POSITIONS = ["", "4", "4453", "112233", "7654321"]
PLANES = encode(POSITIONS, "planes")
LEGAL = np.ones((len(POSITIONS), 7), np.bool_)
NET_SOURCE = """
import torch

class Net(torch.nn.Sequential):
    def __init__(self, width, activation="ReLU"):
        hidden = [torch.nn.Linear(84, width), torch.nn.BatchNorm1d(width), getattr(torch.nn, activation)()]
        super().__init__(torch.nn.Flatten(), *hidden, torch.nn.Linear(width, 7))

    @classmethod
    def of(cls, settings):
        return cls(**settings)
"""


def new_net(width=8):
    layers = torch.nn
    hidden = [layers.Linear(84, width), layers.BatchNorm1d(width), layers.ReLU()]
    return layers.Sequential(layers.Flatten(), *hidden, layers.Linear(width, 7)).eval()


def prefixed(prefix, net):
    return {prefix + key: tensor for key, tensor in net.state_dict().items()}


def agrees(function, net):
    return np.allclose(plain(function(PLANES)), plain(net(torch.as_tensor(PLANES))), atol=1e-6)


class MakesAFolder:
    """Unpickling it leaves a trace."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture
def net():
    return new_net()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.pt"


@pytest.fixture
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("users_package")]:
        del sys.modules[name]


CHECKPOINTS = {
    "numpy": lambda net: {"model": net.state_dict(), "best": np.float64(1), "scores": np.arange(3)},
    "namespace": lambda net: {"state_dict": net.state_dict(), "args": argparse.Namespace(out=Path("runs"))},
    "parallel": lambda net: prefixed("module.", net),
    "compiled": lambda net: {"net": prefixed("module._orig_mod.", net)},
    "lightning": lambda net: {"state_dict": {**prefixed("model.", net), "loss.weight": torch.ones(1)}},
    "deep": lambda net: {"agents": [{"brain": net.state_dict()}]},
    "tuple": lambda net: (3, net.state_dict()),
    "target": lambda net: {"actor_target_state_dict": new_net().state_dict(), "actor_state_dict": net.state_dict()},
    "target prefix": lambda net: {**prefixed("target_net.", new_net()), **prefixed("policy_net.", net)},
    "equal twins": lambda net: {"red": net.state_dict(), "yellow": net.state_dict()},
    "other shape": lambda net: {"red": new_net(4).state_dict(), "yellow": net.state_dict()},
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_the_weights_are_found_in_a_checkpoint(kind, net, path):
    torch.save(CHECKPOINTS[kind](net), path)
    assert agrees(model_function(path, new_net), net)


@pytest.mark.parametrize("keys", [("red", "yellow"), ("actor", "policy"), ("q1", "q2")])
def test_rival_weights_are_refused_by_name(keys, path):
    torch.save({key: new_net().state_dict() for key in keys}, path)
    with pytest.raises(AgentError, match=", ".join(keys)):
        model_function(path, new_net)


def test_weights_with_a_layer_too_many_are_refused(net, path):
    torch.save({**prefixed("model.", net), "model.5.weight": torch.ones(1)}, path)
    with pytest.raises(AgentError, match="do not fit"):
        model_function(path, new_net)


def test_nested_weights_of_another_size_are_told_so(path):
    torch.save({"actor": new_net(4).state_dict()}, path)
    with pytest.raises(AgentError, match="size mismatch"):
        model_function(path, new_net)


def test_a_checkpoint_that_holds_itself_is_refused(path):
    saved = {}
    saved.update(dict.fromkeys(range(100), saved))
    torch.save(saved, path)
    with pytest.raises(AgentError, match="dicts and lists"):
        model_function(path, new_net)


@pytest.mark.parametrize("holder", [lambda code: code, lambda code: np.array([code], object)])
def test_code_in_a_checkpoint_is_not_run(holder, net, path, tmp_path):
    torch.save({"model": net.state_dict(), "extra": holder(MakesAFolder(tmp_path / "trace"))}, path)
    with pytest.raises(AgentError, match="never loaded"):
        model_function(path, new_net)
    assert not (tmp_path / "trace").exists()


def test_a_whole_module_gets_a_recipe(net, path):
    torch.save(net, path)
    with pytest.raises(AgentError, match=r"Sequential.*state_dict"):
        model_function(path, None)


def test_a_torchscript_archive_gets_a_recipe(net, path):
    torch.jit.script(net).save(path)
    with pytest.raises(AgentError, match=r"torch\.jit\.load"):
        model_function(path, None)


def test_safetensors_load(net, tmp_path):
    pytest.importorskip("safetensors.torch").save_file(prefixed("model.", net), tmp_path / "net.safetensors")
    assert agrees(model_function(tmp_path / "net.safetensors", new_net), net)


@pytest.mark.parametrize("suffix", [".pkl", ".pb", ".tflite", ".joblib", ".msgpack", ".npz", ".pt2"])
def test_other_model_files_get_a_recipe(suffix, tmp_path):
    (tmp_path / f"net{suffix}").write_bytes(b"weights")
    with pytest.raises(AgentError, match=r"and name (agent\.py|net\.onnx)"):
        load_agent(tmp_path / f"net{suffix}")


@pytest.mark.parametrize("suffix", [".pt", ".safetensors", ".zip", ".h5", ".keras"])
def test_a_damaged_file_is_named(suffix, tmp_path):
    (tmp_path / f"net{suffix}").write_bytes(b"weights")
    with pytest.raises(AgentError, match=f"net{suffix}"):
        model_function(tmp_path / f"net{suffix}", new_net)


def test_an_attribute_is_not_a_model_file():
    assert not is_model_file(Path("agent.py:player.model"))


def test_an_archive_with_no_policy_is_no_model(tmp_path):
    for name, member in (("logs.zip", "events"), ("ppo.zip", "policy.pth")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "")
    assert model_files(tmp_path) == [tmp_path / "ppo.zip"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.pt", "b.zip", "c.keras"], ["a.pt", "b.zip", "c.keras"]),
        (["ppo_10.zip", "ppo_9.zip", "x.pkl"], ["ppo_9.zip", "ppo_10.zip"]),
    ],
)
def test_a_folder_stands_for_its_models(names, expected, tmp_path):
    for name in names:
        (tmp_path / name).touch()
    assert [file.name for file in model_files(tmp_path)] == expected


@pytest.mark.parametrize("call", ["Net(8)", "Net(width=8, activation='ReLU')", "Net.of({'width': 8})"])
def test_the_model_takes_literal_arguments(call, net, path, tmp_path, own_imports):
    (tmp_path / "net (1).py").write_text(NET_SOURCE)
    torch.save(net.state_dict(), path)
    assert agrees(model_function(path, f"{tmp_path}/net (1).py:{call}"), net)


@pytest.mark.parametrize("call", ["Net(int('8'))", "Net(8", "Net(8)(1)", "Net(*[8])", "Net(**{})", "Net(8).eval()"])
def test_other_arguments_are_refused(call, net, path):
    torch.save(net.state_dict(), path)
    with pytest.raises(AgentError, match="literals"):
        model_function(path, f"net.py:{call}")


def write_package(root, line):
    package = root / "users_package"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "layers.py").write_text(NET_SOURCE)
    (package / "net.py").write_text(line)
    return f"{package}/net.py:Net(8)"


@pytest.mark.parametrize("line", ["from .layers import Net", "from users_package.layers import Net"])
def test_the_model_may_be_inside_a_package(line, net, path, tmp_path, own_imports):
    torch.save(net.state_dict(), path)
    assert agrees(model_function(path, write_package(tmp_path, line)), net)


def test_another_package_of_the_same_name_is_never_used(net, path, tmp_path, own_imports):
    torch.save(net.state_dict(), path)
    model_function(path, write_package(tmp_path / "v1", "from .layers import Net"))
    with pytest.raises(AgentError, match="already goes by"):
        model_function(path, write_package(tmp_path / "v2", "from .layers import Net"))


def exported(net, size):
    return torch.export.export(net, (torch.zeros(size, 2, 6, 7),))


LIVE_MODULES = {
    "script": torch.jit.script,
    "frozen": lambda net: torch.jit.freeze(torch.jit.script(net)),
    "program": lambda net: exported(net, 1),
    "module": lambda net: exported(net, 3).module(),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LIVE_MODULES)
def test_compiled_modules_take_any_batch(kind, net):
    assert agrees(as_function(LIVE_MODULES[kind](net)), net)


@pytest.mark.parametrize("encoding", ["kaggle", "marks:flat:int8"])
def test_an_embedding_gets_integers(encoding):
    module = torch.nn.Sequential(torch.nn.Embedding(3, 2), torch.nn.Flatten(), torch.nn.Linear(84, 7))
    assert as_function(module)(encode(POSITIONS, encoding)).shape == LEGAL.shape


def test_an_embedding_that_fails_reports_the_shape_and_not_the_type():
    module = torch.nn.Sequential(torch.nn.Embedding(3, 2), torch.nn.Flatten(), torch.nn.Linear(5, 7))
    with pytest.raises(RuntimeError, match="shapes"):
        as_function(module)(encode(POSITIONS, "kaggle"))


def test_a_convolution_gets_floats_from_an_integer_encoding():
    assert as_function(torch.nn.Conv2d(6, 1, 1))(encode(POSITIONS, "pettingzoo")).dtype == torch.float32


@pytest.mark.parametrize(("given", "expected"), [(np.bool_, torch.bool), (np.float32, torch.float64)])
def test_a_mask_is_a_second_input(given, expected):
    class Masked(torch.nn.Linear):
        def forward(self, planes, mask):
            return mask

    assert as_function(Masked(1, 1).double())(PLANES, LEGAL.astype(given)).dtype == expected


def new_algorithm(name, policy="MlpPolicy", space=None, **options):
    gymnasium = pytest.importorskip("gymnasium")
    library = pytest.importorskip("sb3_contrib" if name in ("MaskablePPO", "QRDQN") else "stable_baselines3")
    env = gymnasium.Env()
    env.observation_space = space or gymnasium.spaces.Box(0, 1, (2, 6, 7), np.float32)
    env.action_space = gymnasium.spaces.Discrete(7)
    buffer = {"buffer_size": 1} if "DQN" in name else {}
    return getattr(library, name)(policy, env, policy_kwargs=options, **buffer)


def own_outputs(model):
    planes = torch.as_tensor(PLANES)
    if hasattr(model, "q_net"):
        return plain({"q": model.q_net(planes)})
    logits = model.policy.get_distribution(planes).distribution.logits
    return plain({"logits": logits, "critic": model.policy.predict_values(planes)})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO", "A2C", "MaskablePPO", "DQN"])
@pytest.mark.parametrize("options", [{}, {"activation_fn": torch.nn.ELU, "net_arch": [9, 8, 5]}])
def test_sb3_models_give_their_own_outputs(name, options, tmp_path):
    model = new_algorithm(name, **options)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save(tmp_path / "model.zip")
    expected = own_outputs(model)
    for function in (model_function(tmp_path / "model.zip", None), as_function(model), as_function(model.policy)):
        outputs = plain(function(PLANES))
        if "logits" in outputs:
            outputs["logits"] -= np.logaddexp.reduce(outputs["logits"], axis=1, keepdims=True)
        assert outputs.keys() == expected.keys()
        assert all(np.allclose(outputs[key], expected[key], atol=1e-4) for key in expected)


@pytest.mark.slow
def test_a_live_quantile_network_plays_its_own_moves():
    model = new_algorithm("QRDQN")
    moves, _ = model.predict(PLANES, deterministic=True)
    assert as_function(model)(PLANES)["q"].argmax(dim=1).tolist() == moves.tolist()


@pytest.mark.slow
def test_the_outputs_of_a_live_policys_forward_can_be_named():
    agent = load_agent(new_algorithm("PPO").policy, encoding="planes", output="action,value,_", clip=True)
    assert agent.move("44") in range(7)


@pytest.mark.slow
def test_a_live_policy_may_take_a_board_and_a_mask():
    spaces = pytest.importorskip("gymnasium").spaces
    space = spaces.Dict(observation=spaces.Box(0, 1, (2, 6, 7)), action_mask=spaces.Box(0, 1, (7,)))
    function = as_function(new_algorithm("PPO", "MultiInputPolicy", space))
    assert function(PLANES, LEGAL)["logits"].shape == LEGAL.shape


@pytest.mark.slow
@pytest.mark.parametrize(("output", "has_value"), [(None, False), ("logits,value", True)])
def test_a_critic_is_read_only_when_named(output, has_value, tmp_path):
    new_algorithm("PPO").save(tmp_path / "model.zip")
    agent = load_agent(tmp_path / "model.zip", encoding="planes", output=output, clip=True)
    agent.move("44")
    assert ("value" in agent.reader.names) == has_value


@pytest.mark.slow
def test_the_pickles_of_an_sb3_file_are_not_read(tmp_path):
    model = new_algorithm("PPO")
    model.extra = MakesAFolder(tmp_path / "trace")
    model.save(tmp_path / "model.zip")
    model_function(tmp_path / "model.zip", None)
    assert not (tmp_path / "trace").exists()


@pytest.mark.slow
def test_an_sb3_file_refuses_another_layout_of_the_same_size(tmp_path):
    new_algorithm("PPO").save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"\(2, 6, 7\)"):
        model_function(tmp_path / "model.zip", None)(encode(POSITIONS, "pettingzoo"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "options", "reason"),
    [
        ("CnnPolicy", {}, "CNN"),
        ("MlpPolicy", {}, "images"),
        ("MlpPolicy", {"normalize_images": False, "activation_fn": lambda: torch.nn.LeakyReLU(0.3)}, "activation"),
    ],
)
def test_an_sb3_policy_that_cannot_be_rebuilt_gets_a_recipe(policy, options, reason, tmp_path):
    space = pytest.importorskip("gymnasium").spaces.Box(0, 255, (1, 36, 36), np.uint8)
    new_algorithm("A2C", policy, space, **options).save(tmp_path / "model.zip")
    with pytest.raises(AgentError, match=f"{reason}.*agent.py:model"):
        model_function(tmp_path / "model.zip", None)


@pytest.fixture
def keras(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    return pytest.importorskip("keras")


def new_keras_model(keras, layer):
    planes = keras.Input((2, 6, 7))
    features = layer(keras.layers.Flatten()(planes))
    return keras.Model(planes, [keras.layers.Dense(7)(features), keras.layers.Dense(1, "tanh")(features)])


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_keras_models_give_their_own_outputs(suffix, keras, tmp_path):
    model = new_keras_model(keras, keras.layers.Dropout(0.5))
    model.save(tmp_path / f"net{suffix}")
    expected = np.hstack(model.predict(PLANES, verbose=0))
    for function in (model_function(tmp_path / f"net{suffix}", None), as_function(model)):
        assert np.allclose(np.hstack(plain(function(PLANES))), expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_lambda_layer_is_refused(suffix, keras, tmp_path):
    new_keras_model(keras, keras.layers.Lambda(lambda features: features)).save(tmp_path / f"net{suffix}")
    with pytest.raises(AgentError, match=r"has a (Lambda|__lambda__) layer"):
        model_function(tmp_path / f"net{suffix}", None)


@pytest.mark.slow
def test_keras_weights_alone_get_a_recipe(keras, tmp_path):
    new_keras_model(keras, keras.layers.ReLU()).save_weights(tmp_path / "net.weights.h5")
    with pytest.raises(AgentError, match="no architecture"):
        model_function(tmp_path / "net.weights.h5", None)


@pytest.mark.parametrize(("configured", "expected"), [("absent", "json"), ("torch", "torch")])
def test_keras_gets_an_installed_backend(configured, expected, tmp_path, monkeypatch):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": configured}))
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("KERAS_BACKEND", "")
    monkeypatch.delitem(sys.modules, "keras", raising=False)
    monkeypatch.setattr(keras_models, "BACKENDS", ("absent", "json"))
    keras_models.choose_backend()
    assert os.environ["KERAS_BACKEND"] == expected


def test_a_zip_of_something_else_gets_a_recipe(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    with pytest.raises(AgentError, match=r"policy\.pth"):
        model_function(tmp_path / "net.zip", None)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_jax_function_plays(dtype):
    jax = pytest.importorskip("jax")

    @jax.jit
    def tallest_column(boards):
        return [abs(boards).sum(axis=1).astype(dtype), jax.numpy.zeros(len(boards), dtype)]

    assert load_agent(tallest_column).move("66") == 5
