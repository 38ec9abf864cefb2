"""`--encoding auto` finds a network's wiring, and says when it cannot."""

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, grade, load_agent, load_suite
from c4oracle.rl_eval.agents.wiring.probes import packaged_probes
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.suites.suite import PACKAGED
from tests.rl_eval.planting import ENCODING, healthy
from tests.rl_eval.rewiring import Rewiring

PLANES = Encoding.parse("planes")


def found(agent, **settings):
    wiring = load_agent(agent, encoding="auto", **settings).core.wiring
    return Rewiring(wiring.encoding, wiring.output, wiring.value_side, wiring.value_range, wiring.single)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(26))
def test_a_seeded_rewiring_is_found(seed):
    rewiring = Rewiring.drawn(seed)
    assert found(lambda observations: rewiring(observations)) == rewiring


@pytest.mark.slow
@pytest.mark.parametrize(
    "rewiring",
    [
        Rewiring(PLANES, ("value", "logits"), single=True),
        Rewiring(PLANES, ("value",), value_range=(-100.0, 100.0)),
        Rewiring(Encoding.parse("planes:transposed:last"), ("policy",)),
    ],
)
def test_a_missing_batch_axis_or_output_is_found(rewiring):
    assert found(lambda observations: rewiring(observations)) == rewiring


@pytest.mark.slow
def test_a_last_move_plane_is_found():
    def attends_to_the_last_move(planes):
        if planes.shape[1:] != (3, 6, 7):
            raise ValueError("wrong shape")
        last_move_is_the_opponents = (planes[:, 2] * planes[:, 1]).sum(axis=(1, 2)) == planes[:, 2].sum(axis=(1, 2))
        is_sensible = last_move_is_the_opponents & planes[:, 2].any(axis=(1, 2))
        return Rewiring(PLANES, ("logits",))(planes[:, :2])[0] * is_sensible[:, None]

    assert str(found(attends_to_the_last_move).encoding) == "mover,opponent,last-move"


@pytest.mark.slow
def test_a_mask_is_found():
    def masked(planes, mask):
        return np.where(mask, Rewiring(PLANES, ("logits",))(planes)[0], -np.inf)

    wiring = load_agent(masked, encoding="auto").core.wiring
    assert wiring.mask == "bool"
    assert wiring.encoding == PLANES


@pytest.mark.slow
def test_q_values_and_the_order_of_a_head_are_found(oracle_4x4):
    def labels_of(boards):
        states, faults = oracle_4x4.game.from_cells(boards.reshape(len(boards), 4, 4).astype(np.int8))
        states[list(faults)] = oracle_4x4.game.start(1)
        return oracle_4x4.label_states(states)

    def q_values(boards):
        return np.sign(labels_of(boards).move_scores) * 0.9

    def head(boards):
        return np.eye(3)[labels_of(boards).values + 1]

    assert found(q_values, oracle=oracle_4x4).output == ("q",)
    assert found(head, oracle=oracle_4x4).output == ("ldw",)


@pytest.mark.slow
def test_it_runs_when_the_default_does_not_fit_and_its_options_pin_the_grade():
    rewiring = Rewiring(PLANES, ("value", "logits"), "first", (0.0, 1.0))
    report = grade(lambda planes: rewiring(planes), "tactics")
    pinned = grade(lambda planes: rewiring(planes), "tactics", **rewiring._asdict())
    assert report.notes[0].endswith("--encoding planes --output value,logits --value-range 0,1 --value-side first.")
    assert report.settings == pinned.settings
    assert report.metrics == pinned.metrics


@pytest.mark.slow
def test_a_setting_that_was_given_is_kept():
    rewiring = Rewiring(PLANES, ("logits", "value"))
    assert found(lambda planes: rewiring(planes), value_side="opponent").value_side == "opponent"


@pytest.mark.parametrize("seed", range(4))
def test_an_untrained_network_is_said_to_show_no_skill(seed):
    weights = np.random.default_rng(seed).normal(size=(126, 8)) / 5

    def untrained(flat):
        outputs = flat @ weights
        return outputs[:, :7] - np.abs(np.arange(7) - 3), np.tanh(outputs[:, 7])

    (note,) = load_agent(untrained, encoding="auto").notes
    assert note.startswith("No wiring shows skill")


@pytest.mark.slow
def test_two_readings_that_are_too_close_are_both_named():
    rewiring = Rewiring(PLANES, ("logits", "value"))

    def barely_uses_its_third_plane(planes):
        if planes.shape[1:] != (3, 6, 7):
            raise ValueError("wrong shape")
        logits, value = rewiring(planes[:, :2])
        return logits, 0.98 * value + 0.01 * np.tanh(planes[:, 2].mean(axis=(1, 2)))

    assert "too close to tell" in load_agent(barely_uses_its_third_plane, encoding="auto").notes[0]


def test_an_agent_that_the_default_fits_is_asked_nothing_at_loading():
    calls = []
    load_agent(calls.append)
    assert calls == []


def test_an_agent_that_nothing_fits_gives_its_own_error():
    with pytest.raises(AgentError, match="ZeroDivisionError"):
        load_agent(lambda boards: 1 // 0, encoding="auto")


def test_a_value_out_of_range_is_not_taken_for_a_misfit():
    with pytest.raises(AgentError, match="outside the range"):
        grade(lambda boards: np.full(len(boards), 7.0), "tactics")


@pytest.mark.slow
def test_the_wiring_check_blames_the_value_and_not_a_right_encoding():
    rewiring = Rewiring(Encoding.parse("first-to-move,first,second"), ("value", "logits"), "first", (0.0, 1.0))
    report = grade(lambda planes: rewiring(planes), "tactics", encoding=str(rewiring.encoding))
    assert [warning.option for warning in report.wiring_warnings] == ["--value-range 0,1 --value-side first"]


@pytest.mark.slow
def test_the_wiring_check_names_an_encoding_and_a_side_together():
    def of_the_first_player(planes):
        reply = healthy(planes[:, :, ::-1])
        return reply | {"value": reply["value"].ravel() * (2 * planes[:, 3, 0, 0] - 1)}

    (warning,) = grade(of_the_first_player, "tactics", encoding=ENCODING).wiring_warnings
    assert warning.option == f"--encoding {ENCODING}:bottom --value-side first"


@pytest.mark.slow
@pytest.mark.parametrize("output", [("logits", "value"), ("policy",)])
def test_the_wiring_check_names_swapped_players(output):
    rewiring = Rewiring(Encoding.parse("opponent,mover"), output)
    (warning,) = grade(lambda planes: rewiring(planes), "tactics", encoding="planes").wiring_warnings
    assert warning.option == "--encoding opponent,mover"


def test_masked_probabilities_are_a_policy():
    agent = load_agent(lambda boards: (boards[:, 0] == 0) / 7)
    grade(agent, ["111111", "4", "44"], check_wiring=False)
    assert agent.reader.names == ("policy",)


def test_a_git_lfs_pointer_is_named(tmp_path):
    (tmp_path / "net.pt").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(AgentError, match="git lfs pull"):
        load_agent(tmp_path / "net.pt")


@pytest.mark.parametrize("suite", PACKAGED)
def test_no_packaged_suite_holds_a_probe(suite):
    assert not np.isin(packaged_probes().games.canonical, load_suite(suite).games.canonical).any()


@pytest.mark.slow
def test_the_labels_of_the_late_probes(oracle):
    probes = packaged_probes()
    late = probes[probes.games.plies >= 20]
    assert np.array_equal(oracle.label_states(late.games.states).move_scores, late.move_scores)
