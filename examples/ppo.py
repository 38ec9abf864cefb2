"""MaskablePPO on Connect4-v1, graded as it learns. It needs `pip install 'c4oracle[sb3]'`.

The oracle charges each move for the value that it gives away, so a move need not wait for the end of its game to be
judged. Games start in the middle, where that is cheap to know.
"""

import click
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecMonitor
from torch import nn

from c4oracle.db import Oracle
from c4oracle.rl_eval import grade
from c4oracle.rl_eval.sb3 import Connect4VecEnv, GradeCallback

ENCODING = "mover,opponent,playable"
PLAYABLE_PLANE = 2
CHANNELS = 32


class ColumnFeatures(BaseFeaturesExtractor):
    """A merit for each column, read at the cell where its stone would land; then a summary for the critic.

    The same filters judge every cell, so a threat that is learnt in one place is known in all.
    """

    def __init__(self, observation_space: spaces.Box) -> None:
        planes, _, columns = observation_space.shape
        super().__init__(observation_space, features_dim=columns + CHANNELS)
        self.filters = nn.Sequential(
            nn.Conv2d(planes, CHANNELS, 5, padding="same"),
            nn.ReLU(),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding="same"),
            nn.ReLU(),
        )
        self.merit = nn.Conv2d(CHANNELS, 1, 1)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        features = self.filters(observations.contiguous(memory_format=torch.channels_last))
        cell_merits = self.merit(features)[:, 0]
        column_merits = (cell_merits * observations[:, PLAYABLE_PLANE]).sum(dim=1)
        return torch.cat([column_merits, features.mean(dim=(2, 3))], dim=1)


def make_model(games: int, oracle: Oracle, seed: int) -> MaskablePPO:
    envs = Connect4VecEnv(
        games,
        opponent=["lookahead:1", "lookahead:2"],
        encoding=ENCODING,
        start_plies=(16, 30),
        reward="regret",
        oracle=oracle,
    )
    model = MaskablePPO(
        "MlpPolicy",
        VecMonitor(envs),
        policy_kwargs={"features_extractor_class": ColumnFeatures, "net_arch": {"pi": [], "vf": [CHANNELS]}},
        n_steps=8,
        batch_size=games,
        n_epochs=2,
        learning_rate=lambda share_left: 4e-3 * max(share_left, 0),
        ent_coef=0.01,
        gamma=0.3,  # regret is paid at once, so later rewards add mostly noise
        seed=seed,
        verbose=1,
    )
    nn.init.eye_(model.policy.action_net.weight)  # each column's logit starts as its merit
    return model


@click.command(help=__doc__)
@click.option("--steps", default=150_000, show_default=True, help="How long to train.")
@click.option("--games", default=256, show_default=True, help="How many are played at once.")
@click.option("--seed", default=0, show_default=True)
@click.option("--suite", default="standard", show_default=True, help="For the last grade.")
def main(steps: int, games: int, seed: int, suite: str) -> None:
    torch.set_num_threads(1)
    oracle = Oracle(threads=1)
    model = make_model(games, oracle, seed)
    model.learn(steps, callback=GradeCallback(every=50_000, suite="quick", oracle=oracle), log_interval=25)
    click.echo(grade(model, suite, oracle=oracle, encoding=ENCODING))


if __name__ == "__main__":
    main()
