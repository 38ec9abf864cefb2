"""Users' agents where a move is a cell, or the line is not four."""

import shlex
import sys
from functools import cache

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import encode, load_agent
from c4oracle.rl_eval.agents.external.engine import request_lines
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Board, InputError, game_for
from c4oracle.solver.common.errors import OutOfReachError

OBLONG = "4x3:3:free"
LAYOUTS = ["", ":bottom", ":transposed", ":bottom:transposed"]


@cache
def oracle_on(board):
    return Oracle(board=board, threads=1)


def some_games(board, count=30):
    return random_games(game_for(board), np.arange(count) % 6 + 1, np.random.default_rng(0))


def reply_of(agent, games, **settings):
    return load_agent(agent, oracle_on(str(games.board)), **settings).reply(games, np.random.default_rng(0))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_flat", [False, True])
def test_outputs_count_the_cells_as_the_encoding_does(layout, is_flat):
    games = some_games(OBLONG)
    reply = reply_of(lambda x: x.reshape(len(x), -1) if is_flat else x, games, encoding=f"canonical{layout}")
    assert np.array_equal(reply.logits, games.cells().reshape(len(games), -1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_actions_and_masks_count_the_cells_as_the_encoding_does(layout):
    def last_move(planes, mask):
        assert np.array_equal(planes[:, 1].reshape(mask.shape), mask)
        return planes[:, 0].reshape(mask.shape).argmax(axis=1)

    games = some_games(OBLONG)
    reply = reply_of(last_move, games, encoding=f"last-move,playable{layout}", mask="bool")
    assert np.array_equal(reply.action, games.histories[np.arange(len(games)), games.plies - 1])


def test_fixed_actions_do_not_follow_the_rows():
    games = some_games(OBLONG)
    reply = reply_of(lambda boards: boards[:, ::-1], games, encoding="canonical:bottom:fixed-actions")
    assert np.array_equal(reply.logits, games.cells().reshape(len(games), -1))


@pytest.mark.parametrize("wrap", [lambda policy: policy, lambda policy: {"pi": policy}])
def test_a_policy_shaped_as_the_board_is_known_for_one(wrap):
    games = some_games("tictactoe")
    reply = reply_of(lambda boards: wrap((boards == 0) / (boards == 0).sum(axis=(1, 2), keepdims=True)), games)
    assert np.allclose(np.exp(reply.logits), games.legal / games.legal.sum(axis=1, keepdims=True))


def test_an_output_shaped_as_the_transposed_board_is_refused():
    with pytest.raises(AgentError, match=r"has shape \(30, 4, 3\)"):
        reply_of(lambda boards: boards.swapaxes(1, 2), some_games(OBLONG))


def test_three_numbers_on_three_columns_need_a_name():
    games = some_games("3x4:3")
    with pytest.raises(AgentError, match="say which with --output"):
        reply_of(lambda boards: boards[:, -1], games)
    assert reply_of(lambda boards: (boards[:, -1], boards[:, 0, 0]), games).logits.shape == (30, 3)


@pytest.mark.parametrize("text", ["openspiel", "openspiel:flat", "first,second,empty", "first,second,empty:bottom"])
def test_an_encodings_spelling_means_the_same_on_a_free_board(text):
    spelling = str(Encoding.parse(text).on(Board.parse(OBLONG)))
    assert np.array_equal(encode(["a1b3"], spelling, OBLONG), encode(["a1b3"], text, OBLONG))


@pytest.mark.parametrize("board", ["tictactoe", OBLONG, "7x7:5:free", "9x7"])
def test_mirror_makes_an_agent_symmetric(board):
    games = some_games(board)
    weights = np.random.default_rng(0).normal(size=(games.board.cells, games.game.num_actions))

    def policy(games):
        return reply_of(lambda boards: boards.reshape(len(boards), -1) @ weights, games, mirror=True).policy(
            games.legal
        )

    for symmetry in games.game.symmetries:
        assert np.allclose(policy(games.transformed(symmetry))[:, symmetry.actions], policy(games))


def test_a_guard_blocks_on_a_board_that_is_out_of_reach():
    agent = load_agent(lambda boards: boards, oracle_on("7x7:5:free"), encoding="canonical:bottom", guard=2)
    assert game_for("7x7:5:free").action_names[agent.move("b1a1c1g7d1g5e1")] == "f1"


def test_perfect_plays_what_it_can_prove_and_no_more():
    agent = load_agent("perfect", Oracle(board="7x7:5:free", max_nodes=5_000))
    assert game_for("7x7:5:free").action_names[agent.move("b1a1c1g7d1g5e1a7")] == "f1"
    with pytest.raises(OutOfReachError):
        agent.move("")


def test_a_request_names_the_cells():
    games = Games.of(game_for("tictactoe"), ["b2a1"])
    assert request_lines(games) == ["3 3 1 000010200 a3,b3,c3,a2,c2,b1,c1 b2,a1"]


def engine(reply):
    code = f"import sys\nfor line in sys.stdin: print({reply!r}, flush=True)"
    return load_agent(f"exec:{shlex.join([sys.executable, '-c', code])}", oracle_on("tictactoe"))


@pytest.mark.skipif(sys.platform == "win32", reason="engines need Linux or macOS")
@pytest.mark.parametrize(
    ("reply", "action"),
    [("c1", 8), ("8", 8), ('{"action": "C1"}', 8), ("d1", -1), ('{"q": [[0,0,0], [0,null,1], [0,0,0]]}', 5)],
)
def test_an_engine_may_reply_with_a_cell(reply, action):
    assert engine(reply).move("b2") == action


@pytest.mark.skipif(sys.platform == "win32", reason="engines need Linux or macOS")
def test_an_engine_is_told_to_reply_with_a_cell():
    with pytest.raises(AgentError, match="at position b2: it replied 'hello', not a cell such as a3"):
        engine("hello").move("b2")


def test_an_onnx_mask_is_told_from_a_flat_board_by_its_name(tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    mask, board, logits = (onnx.helper.make_tensor_value_info(name, 1, ["n", 9]) for name in ("mask", "x", "logits"))
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Sub", ["x", "mask"], ["logits"])], "g", [mask, board], [logits]
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.helper.set_model_props(model, {"board": "tictactoe", "encoding": "canonical:flat:bottom"})
    onnx.save(model, tmp_path / "net.onnx")
    games = some_games("tictactoe")
    assert np.array_equal(reply_of(tmp_path / "net.onnx", games).logits, games.cells().reshape(-1, 9) - games.legal)


def tactician(board, text):
    """Wins, or else blocks. It takes only observations of this encoding's shape."""
    game = game_for(board)
    encoding = Encoding.parse(text)

    def logits(observations):
        cells, _ = encoding.decode(observations, game.board)
        threats = game.threats(game.pack(cells)[0])
        return encoding.numbering(game.board).to_own(20.0 * threats.wins + 10.0 * threats.blocks)

    return logits


@pytest.mark.parametrize(
    ("board", "encoding"),
    [
        ("tictactoe", "openspiel"),
        ("tictactoe", "planes:bottom:fixed-actions"),
        (OBLONG, "mover,opponent:transposed"),
        pytest.param("5x4:3", "planes:bottom", marks=pytest.mark.slow),
        pytest.param("6x5:4:free", "pettingzoo", marks=pytest.mark.slow),
    ],
)
def test_auto_finds_a_wiring_that_plays_as_the_true_one(board, encoding):
    games = random_games(game_for(board), np.full(200, game_for(board).max_plies // 2), np.random.default_rng(1))
    function = tactician(board, encoding)
    assert np.array_equal(
        reply_of(function, games, encoding="auto").logits, reply_of(function, games, encoding=encoding).logits
    )


def test_auto_refuses_a_board_with_too_few_positions():
    with pytest.raises(AgentError, match="cannot be found on 2x2:2:free"):
        load_agent(lambda boards: boards, oracle_on("2x2:2:free"), encoding="auto")


def test_random_games_longer_than_any_game_are_refused():
    with pytest.raises(InputError, match="all ended within 3 plies"):
        random_games(game_for("2x2:2:free"), np.full(50, 3), np.random.default_rng(0))
