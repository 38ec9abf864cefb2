"""Gymnasium environments against any opponent. Importing this registers `c4oracle/Connect4-v1`."""

from c4oracle.solver.common.checks import require_extra

_gymnasium = require_extra("gymnasium", "envs", "the Gymnasium environment")
_gymnasium.register(
    "c4oracle/Connect4-v1",
    entry_point="c4oracle.rl_eval.envs.env:Connect4Env",
    vector_entry_point="c4oracle.rl_eval.envs.vector:Connect4VectorEnv",
    disable_env_checker=True,  # once a first `reset` is refused, Gymnasium's checker fails on every `step`
)
