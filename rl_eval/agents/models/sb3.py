"""Stable-Baselines3: a saved MLP policy, rebuilt without its pickles, and live models and policies.

A critic estimates a return, which has no bounds and is discounted or shaped. So it goes under the key `critic`,
which is read only if the user names the outputs `logits,value`.
"""

import base64
import io
import json
import math
import pickletools
import re
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.importing import describe_exception
from c4oracle.rl_eval.agents.models.torch_weights import read_tensors, require_safe_torch
from c4oracle.rl_eval.agents.torch_state import evaluating
from c4oracle.rl_eval.agents.traits import Traits
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import require_extra

MAX_ENTRY_BYTES = 256 << 20
_ACTOR_CRITIC_MODULES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
_DQN_MODULE = "stable_baselines3.dqn.policies"
_ACTIVATIONS = (
    *("Tanh", "ReLU", "ReLU6", "LeakyReLU", "ELU", "SELU", "CELU", "GELU", "SiLU", "Mish"),
    *("Sigmoid", "Softplus", "Softsign", "Hardtanh", "Hardswish", "Identity"),
)
_SHARED_LAYERS = "mlp_extractor.shared_net"  # before version 1.8
_TARGET_LAYERS = "q_net_target."
_MOST_NUMBERS_ON_A_BOARD = 5
_NEEDS_STATISTICS = (
    "was trained under VecNormalize, whose statistics are saved apart, in a pickle. If you trust that, write"
    " `model = PPO.load(path, env=VecNormalize.load(statistics, env))` in agent.py, and name agent.py:model"
)


class _CannotRebuildError(Exception):
    """Its message says what the policy has that plain fields do not describe."""


class SavedPolicy:
    """The MLP policy of PPO, A2C, MaskablePPO or DQN, from its JSON fields and its weights."""

    def __init__(self, fields: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        policy_module = fields["policy_class"].get("__module__")
        if policy_module not in (*_ACTOR_CRITIC_MODULES, _DQN_MODULE):
            raise _CannotRebuildError(f"its policy comes from {policy_module}")
        options = fields.get("policy_kwargs") or {}
        has_extractor_weights = any("features_extractor." in key for key in weights)
        if has_extractor_weights or not _is_flattening(options.get("features_extractor_class")):
            raise _CannotRebuildError("its policy has a CNN or a features extractor of its own")
        _check_actions(fields["action_space"])
        self.shape = _observation_shape(fields["observation_space"], options)
        self.traits = Traits(_declared_bounds(fields["observation_space"]))
        if fields.get("_last_original_obs") and _were_normalised(_last_observations(fields, self.shape), policy_module):
            raise AgentError(_NEEDS_STATISTICS)

        unused = {key: tensor for key, tensor in weights.items() if not key.startswith(_TARGET_LAYERS)}
        if policy_module == _DQN_MODULE:
            self.heads = _q_head(unused, _activation(options, "ReLU"))
        else:
            self.heads = _actor_critic_heads(unused, _activation(options, "Tanh"))
        if unused:
            raise _CannotRebuildError(f"its policy has layers of its own, such as {next(iter(unused))}")

    def __call__(self, observations: Array, legal_mask: Array | None = None) -> dict[str, Any]:
        """The mask changes nothing, since illegal moves are left out when the outputs are read."""
        torch = sys.modules["torch"]
        if self.shape not in (observations.shape[1:], observations.shape):
            raise ValueError(f"the policy takes observations of shape {self.shape}")
        count = 1 if observations.shape == self.shape else len(observations)
        features = torch.as_tensor(observations).float().reshape(count, -1)
        with torch.no_grad():
            return {name: head(features) for name, head in self.heads.items()}


def saved_policy(path: Path) -> SavedPolicy:
    """The policy in the file `path`, which `model.save` wrote."""
    require_extra("torch", "train", "a Stable-Baselines3 file")
    require_safe_torch(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if not {"data", "policy.pth"} <= set(archive.namelist()):
                raise _CannotRebuildError("it lacks the data and policy.pth that Stable-Baselines3 saves")
            fields = json.loads(_entry(archive, "data"))
            weights = read_tensors(io.BytesIO(_entry(archive, "policy.pth")))
        return SavedPolicy(fields, weights)
    except _CannotRebuildError as reason:
        raise AgentError(
            f"{path} is not loaded: {reason}. If it is a model that you trust, write `model = PPO.load(path)`,"
            " or the like for its algorithm, in agent.py, and name agent.py:model"
        ) from None
    except AgentError as error:
        raise AgentError(f"{path} {error}") from None
    except Exception as error:
        raise AgentError(f"{path} is not a sound Stable-Baselines3 file: {describe_exception(error)}") from None


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_ENTRY_BYTES:
        raise _CannotRebuildError(f"its {name} is over {MAX_ENTRY_BYTES >> 20} MiB")
    with archive.open(name) as entry:
        return entry.read(MAX_ENTRY_BYTES)


def _class_name(described: Any) -> str:
    """`ReLU`, from `<class 'torch.nn.modules.activation.ReLU'>`."""
    return str(described).removesuffix("'>").rpartition(".")[2]


def _is_flattening(extractor: str | None) -> bool:
    return extractor in (None, "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>")


def _check_actions(space: Mapping[str, Any]) -> None:
    if _class_name(space[":type:"]) != "Discrete" or int(space.get("start", 0)) != 0:
        raise _CannotRebuildError("its actions are not Discrete from 0")


def _observation_shape(space: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[int, ...]:
    kind = _class_name(space[":type:"])
    if kind not in ("Box", "MultiBinary"):
        raise _CannotRebuildError(f"its observations are a {kind}")
    shape = tuple(space.get("_shape") or space["shape"])
    is_image = len(shape) == 3 and space["dtype"] == "uint8" and "255" in str(space.get("high"))
    if is_image and options.get("normalize_images", True):
        raise _CannotRebuildError("its observations are images, which Stable-Baselines3 rescales")
    return shape


def _declared_bounds(space: Mapping[str, Any]) -> tuple[float, float] | None:
    """From a space's bounds as NumPy prints them."""
    if _class_name(space[":type:"]) == "MultiBinary":
        return 0, 1
    lows, highs = (
        re.findall(r"-?(?:inf|[0-9][0-9.]*(?:e[-+][0-9]+)?)", str(space.get(end))) for end in ("low", "high")
    )
    return (min(map(float, lows)), max(map(float, highs))) if lows and highs else None


def _last_observations(fields: Mapping[str, Any], shape: tuple[int, ...]) -> Array | None:
    """The bytes of each number that the policy last got. They are cut out of their pickle, which is never run."""
    if not fields.get("_last_obs"):
        return None
    steps = pickletools.genops(base64.b64decode(fields["_last_obs"][":serialized:"]))
    data = max((argument for _, argument, _ in steps if isinstance(argument, bytes | bytearray)), key=len)
    return np.frombuffer(data, f"V{len(data) // (fields['n_envs'] * math.prod(shape))}")


def _were_normalised(last_observations: Array | None, policy_module: str) -> bool:
    """For a model that keeps original observations. DQN always does, and VecNormalize may scale only the rewards."""
    if last_observations is None:
        return policy_module in _ACTOR_CRITIC_MODULES
    return len(np.unique(last_observations)) > _MOST_NUMBERS_ON_A_BOARD


def _activation(options: Mapping[str, Any], default: str) -> Any:
    described = options.get("activation_fn")
    name = default if described is None else _class_name(described)
    is_pytorchs = described is None or str(described).startswith("<class 'torch.nn.modules.")
    if not is_pytorchs or name not in _ACTIVATIONS:
        raise _CannotRebuildError(f"its activation is {str(described)[:200]}")
    return getattr(sys.modules["torch"].nn, name)()


def _take_linear(unused: dict[str, Any], name: str) -> Any:
    weight = unused.pop(f"{name}.weight")
    outputs, inputs = weight.shape
    layer = sys.modules["torch"].nn.Linear(inputs, outputs, device="meta")  # draws no random numbers
    layer.load_state_dict({"weight": weight.float(), "bias": unused.pop(f"{name}.bias").float()}, assign=True)
    return layer


def _take_layers(unused: dict[str, Any], name: str, activation: Any) -> list[Any]:
    """Linear layers have the even places of a stack, and an activation follows each."""
    layers: list[Any] = []
    while f"{name}.{len(layers)}.weight" in unused:
        layers += [_take_linear(unused, f"{name}.{len(layers)}"), activation]
    return layers


def _q_head(unused: dict[str, Any], activation: Any) -> dict[str, Any]:
    *layers, _last_activation = _take_layers(unused, "q_net.q_net", activation)
    return {"q": sys.modules["torch"].nn.Sequential(*layers)}


def _actor_critic_heads(unused: dict[str, Any], activation: Any) -> dict[str, Any]:
    sequential = sys.modules["torch"].nn.Sequential
    shared = _take_layers(unused, _SHARED_LAYERS, activation)
    actor = _take_layers(unused, "mlp_extractor.policy_net", activation)
    critic = _take_layers(unused, "mlp_extractor.value_net", activation)
    return {
        "logits": sequential(*shared, *actor, _take_linear(unused, "action_net")),
        "critic": sequential(*shared, *critic, _take_linear(unused, "value_net")),
    }


def policy_of(candidate: Any) -> Any:
    """The policy, if `candidate` is a live model or policy; or else None."""
    algorithms = sys.modules.get("stable_baselines3.common.base_class")
    if algorithms is None:
        return None
    policy = candidate.policy if isinstance(candidate, algorithms.BaseAlgorithm) else candidate
    return policy if isinstance(policy, sys.modules["stable_baselines3.common.policies"].BasePolicy) else None


def _normaliser_of(model: Any) -> Any:
    """Its VecNormalize, or None. Raises AgentError if it was trained under one, and loaded without."""
    normaliser = model.get_vec_normalize_env()
    if normaliser is None and model._last_original_obs is not None:
        last = model._last_obs
        numbers = np.concatenate([part.ravel() for part in last.values()]) if isinstance(last, dict) else last
        if _were_normalised(numbers, type(model.policy).__module__):
            raise AgentError(f"the model {_NEEDS_STATISTICS}. If it takes raw boards, name agent.py:model.policy")
    return normaliser


class LivePolicy:
    """Runs a policy of any architecture, with Stable-Baselines3's own preprocessing."""

    def __init__(self, model: Any) -> None:
        policy = policy_of(model)
        if hasattr(policy, "lstm_actor"):
            raise AgentError("a recurrent policy needs its memory of the game: wrap it in a function")
        if type(policy.action_space).__name__ != "Discrete" or getattr(policy.action_space, "start", 0) != 0:
            raise AgentError(f"the policy's actions are {policy.action_space}, not Discrete from 0")
        self.policy = policy
        self.normaliser = None if model is policy else _normaliser_of(model)
        space = policy.observation_space
        self.traits = Traits((float(space.low.min()), float(space.high.max())) if hasattr(space, "low") else None)

    def __call__(self, observations: Array, legal_mask: Array | None = None) -> Any:
        policy = self.policy
        raw = self._in_its_space(observations, legal_mask)
        inputs, _is_batch = policy.obs_to_tensor(self.normaliser.normalize_obs(raw) if self.normaliser else raw)
        with evaluating(policy):
            if hasattr(policy, "get_distribution"):
                logits = policy.get_distribution(inputs).distribution.logits
                return {"logits": logits, "critic": policy.predict_values(inputs)}
            if hasattr(policy, "quantile_net"):
                return {"q": policy.quantile_net(inputs).mean(dim=1)}
            if hasattr(policy, "q_net_target"):
                return {"q": policy.q_net(inputs)}
            return policy(inputs)

    def _in_its_space(self, observations: Array, legal_mask: Array | None) -> Any:
        """A Dict space may hold a board and a mask, as PettingZoo's does."""
        keys = getattr(self.policy.observation_space, "spaces", None)
        if keys is None:
            return observations
        mask_keys = [key for key in keys if re.search("mask|legal", key)]
        if len(keys) - len(mask_keys) != 1:
            raise ValueError(f"the policy takes a dict of {', '.join(keys)}: wrap it in a function")
        if mask_keys and legal_mask is None:
            raise ValueError(f"the policy takes {mask_keys[0]} too: use --mask float32")
        return {key: legal_mask if key in mask_keys else observations for key in keys}
