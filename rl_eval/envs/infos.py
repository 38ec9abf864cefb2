"""What an environment tells the learner beside its observation."""

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.envs.settings import Setup
from c4oracle.solver.common.arrays import Array, Mask


def action_masks(games: Games, ended: Mask, setup: Setup) -> Mask:
    """The legal moves. A game that has ended allows every action, so that a masked policy can still draw one."""
    return setup.numbering.to_own(games.legal) | ended[:, None]


def truth_info(games: Games, setup: Setup) -> dict[str, Array]:
    """As much of the truth as the settings ask for, for the player to move in each game."""
    if not setup.reveals_truth:
        return {}
    labels = setup.truth.label_states(games.states, weak=setup.is_truth_weak)
    move_scores = setup.numbering.to_own(labels.move_scores)
    legal = setup.numbering.to_own(labels.legal)
    info: dict[str, Array] = {
        "value": labels.values.astype(np.int64),
        "move_values": np.where(legal, np.sign(move_scores), move_scores),
    }
    if not labels.weak:
        info |= {"score": labels.scores.astype(np.int64), "move_scores": move_scores}
    return info
