"""The learners' networks as ONNX files."""

import numpy as np
import pytest

from c4oracle.rl_eval.agents.models.onnx import onnx_session
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import game_for
from tests.support import ROOT

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]

GAME = game_for("5x4")


def observations(network, count):
    shape = Encoding.parse(network.encoding).shape(GAME.board)
    return np.random.default_rng(0).random((count, *shape), np.float32)


@pytest.fixture(params=["shallow", "convolutional", "residual"])
def network(request):
    """In training mode, with weights and running statistics that are not the first ones."""
    from c4oracle.rl_eval.agents.models.networks import NETWORKS

    network = NETWORKS[request.param](GAME)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    sum(output.sum() for output in network(torch.from_numpy(observations(network, 8)))).backward()
    optimiser.step()
    return network


@pytest.mark.parametrize("count", [1, 5])
def test_the_file_gives_the_networks_outputs_for_any_batch_size(network, count):
    batch = observations(network, count)
    exported = onnx_session(network.to_onnx(), 1).run(list(network.outputs), {"observations": batch})
    for found, expected in zip(exported, network.eval()(torch.from_numpy(batch)), strict=True):
        np.testing.assert_allclose(found, expected.detach().numpy(), atol=1e-5, strict=True)


def test_the_file_is_valid_and_says_how_it_is_wired(network):
    model = onnx.load_from_string(network.to_onnx())
    onnx.checker.check_model(model, full_check=True)
    assert {each.key: each.value for each in model.metadata_props} == {"encoding": network.encoding, "board": "5x4"}


def test_the_file_holds_no_path(network):
    exported = network.to_onnx()
    assert bytes(ROOT) not in exported
    assert b"networks.py" not in exported


def test_exporting_leaves_the_network_as_it_was(network):
    before = {name: array.tolist() for name, array in network.arrays().items()}
    network.to_onnx()
    assert {name: array.tolist() for name, array in network.arrays().items()} == before
    assert network.training
