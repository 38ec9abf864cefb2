"""Gymnasium environments against any opponent. Importing this registers `c4oracle/Connect4-v0`."""

from c4oracle.solver.common.checks import require_extra

require_extra("gymnasium", "envs", "the Gymnasium environment").register(
    "c4oracle/Connect4-v0",
    entry_point="c4oracle.rl_eval.envs.environments:Connect4Env",
    vector_entry_point="c4oracle.rl_eval.envs.environments:Connect4VectorEnv",
)
