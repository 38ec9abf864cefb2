"""A grade leaves the caller's model and PyTorch's generator as they were, or refuses."""

import copy

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, grade, load_agent, load_suite
from c4oracle.solver import InputError
from tests.support import FIXTURES

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
SUITE = load_suite("quick")[:100]
EXAMPLE = (torch.zeros(32, 6, 7),)


class LowRank(nn.Linear):
    """As LoRA's layers do, it adds its update to its weight for evaluation, and takes it out for training."""

    def __init__(self):
        super().__init__(42, 7)
        self.update = nn.Parameter(torch.randn(7, 42))
        self.is_merged = False

    def train(self, mode=True):
        if self.is_merged == mode:
            self.weight.data += -self.update if mode else self.update
            self.is_merged = not mode
        return super().train(mode)


def network(layer):
    return nn.Sequential(nn.Flatten(), nn.Linear(42, 42), layer, nn.Linear(42, 7))


def metrics(model):
    return grade(model, SUITE, encoding="canonical", check_wiring=False).metrics


def is_same(state, other):
    return all(torch.equal(tensor, other[name]) for name, tensor in state.items())


@pytest.mark.slow
@pytest.mark.parametrize("layer", [nn.BatchNorm1d(42), nn.Dropout()], ids=["batch norm", "dropout"])
def test_an_export_in_training_mode_is_refused(layer):
    model = network(layer)
    with pytest.raises(AgentError, match="exported in training mode"):
        metrics(torch.export.export(model.train(), EXAMPLE))
    regret = metrics(torch.export.export(model.eval(), EXAMPLE))["score_regret"]
    assert regret == metrics(model)["score_regret"]


def test_a_trace_in_training_mode_is_refused_and_keeps_its_statistics():
    traced = torch.jit.trace(network(nn.BatchNorm1d(42)), EXAMPLE, check_trace=False)
    before = copy.deepcopy(traced.state_dict())
    with pytest.raises(AgentError, match="changes its buffers even in evaluation mode"):
        metrics(traced)
    assert is_same(traced.state_dict(), before)


def test_so_is_one_with_dropout():
    model = network(nn.Dropout())
    with pytest.raises(AgentError, match="traced or exported in training mode"):
        metrics(torch.jit.trace(model, EXAMPLE, check_trace=False))
    assert metrics(torch.jit.script(model)) == metrics(torch.jit.trace(model.eval(), EXAMPLE))


def test_a_model_inside_a_function_keeps_its_statistics():
    model = network(nn.BatchNorm1d(42))
    before = copy.deepcopy(model.state_dict())
    grade(lambda boards: model(torch.as_tensor(boards)), SUITE)
    assert is_same(model.state_dict(), before)


def test_an_embedding_keeps_its_norms():
    model = nn.Sequential(nn.Embedding(3, 4, max_norm=0.1), nn.Flatten(), nn.Linear(168, 7))
    before = copy.deepcopy(model.state_dict())
    grade(model, SUITE, encoding="kaggle", check_wiring=False)
    assert is_same(model.state_dict(), before)


def test_a_low_rank_layer_is_unmerged_to_the_last_bit():
    model = nn.Sequential(nn.Flatten(), LowRank())
    before = copy.deepcopy(model)
    assert metrics(model) == metrics(copy.deepcopy(model).eval())
    assert not model[1].is_merged
    assert is_same(model.state_dict(), before.state_dict())


def test_a_frozen_layer_stays_frozen():
    model = network(nn.BatchNorm1d(42).eval())
    metrics(model)
    assert [layer.training for layer in model] == [True, True, False, True]


def test_loading_a_checkpoint_draws_nothing_from_pytorch(tmp_path):
    torch.save(nn.Linear(42, 7).state_dict(), tmp_path / "net.pt")
    state = torch.get_rng_state()
    load_agent(tmp_path / "net.pt", model=lambda: nn.Linear(42, 7))
    load_agent(FIXTURES / "shallow-format-1.c4ckpt")
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.slow
def test_a_flax_module_is_graded_for_inference_and_left_alone():
    nnx = pytest.importorskip("flax.nnx")
    rngs = nnx.Rngs(0)
    norm = nnx.BatchNorm(42, rngs=rngs)
    layers = norm, nnx.Dropout(0.5, rngs=rngs), nnx.Linear(42, 7, rngs=rngs)
    model = nnx.Sequential(lambda boards: boards.reshape(-1, 42), *layers)
    as_it_trains = metrics(model)
    assert not np.asarray(norm.mean[...]).any()
    assert not norm.use_running_average
    model.eval()
    assert as_it_trains == metrics(lambda boards: model(boards))


@pytest.mark.parametrize("name", ["net.pt", "ppo.zip"])
@pytest.mark.parametrize("version", ["2.9.1+cpu", "2.10.0a0+git"])
def test_an_older_pytorch_loads_no_file(tmp_path, monkeypatch, name, version):
    torch.save({}, tmp_path / name)
    monkeypatch.setattr(torch, "__version__", version)
    with pytest.raises(InputError, match=r"needs torch 2\.10 or later"):
        load_agent(tmp_path / name)
