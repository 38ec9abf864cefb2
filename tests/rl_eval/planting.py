"""The strongest packaged network as a plain function, and faults to plant in it."""

from functools import cache

import numpy as np

from c4oracle.rl_eval import encode, load_agent, load_suite

ENCODING = "mover,opponent,empty,first-to-move"
COLUMNS = np.arange(7)
RNG = np.random.default_rng(0)


@cache
def packaged_network(generation=4):
    return load_agent(f"alphazero:{generation}").function


def healthy(planes):
    outputs = packaged_network()(planes)
    return {"logits": outputs["logits"], "value": outputs["value"]}


def is_first(planes):
    return planes[:, 3, 0, 0] == 1


def is_open(planes):
    return planes[:, 2, 0] == 1


def noise(planes):
    """Logits that look random, and are the same each time for one position."""
    weights = np.random.default_rng(0).normal(size=(planes[0].size, 7))
    return np.sin(1000 * planes.reshape(len(planes), -1) @ weights)


@cache
def lost_boards():
    suite = load_suite("quick")
    lost = suite.games[suite.labels.values < 0]
    moves = lost.moves() + lost.transformed(lost.game.symmetries[0]).moves()
    return {planes.tobytes() for planes in encode(moves, ENCODING)}


def is_lost(planes):
    return np.array([each.tobytes() in lost_boards() for each in planes])


def random_where(condition):
    def agent(planes):
        reply = healthy(planes)
        return reply | {"logits": np.where(condition(planes)[:, None], noise(planes), reply["logits"])}

    return agent


def changing(name, change):
    def agent(planes):
        reply = healthy(planes)
        return reply | {name: change(reply[name], planes)}

    return agent


def as_action(change):
    def agent(planes):
        logits = healthy(planes)["logits"]
        return {"action": change(np.where(is_open(planes), logits, -np.inf).argmax(axis=1), planes)}

    return agent


def leans_left(planes):
    return np.sign(planes[:, :2].sum(axis=(1, 2)) @ (3 - COLUMNS))


def sampling_blindly(planes):
    return {"action": (is_open(planes) * RNG.random((len(planes), 7))).argmax(axis=1)}


FAULTS = {
    "is always given the empty board": ("ignores_input", lambda planes: healthy(0 * planes)),
    "has a dead policy head": ("ignores_input", changing("logits", lambda logits, _: 0 * logits + COLUMNS)),
    "draws its moves without looking": ("ignores_input", sampling_blindly),
    "is random as second player": ("weak_seat", random_where(lambda planes: ~is_first(planes))),
    "is random as first player": ("weak_seat", random_where(is_first)),
    "is random when lost": ("weak_when_losing", random_where(is_lost)),
    "is random when it thinks it is losing": (
        "weak_when_losing",
        random_where(lambda planes: healthy(planes)["value"] < -0.3),
    ),
    "prefers the left": ("asymmetric", changing("logits", lambda logits, _: logits - 0.8 * COLUMNS)),
    "is random when its stones lean left": ("asymmetric", random_where(lambda planes: leans_left(planes) > 0)),
    "values the left": ("asymmetric", changing("value", lambda value, planes: 0.6 * value + 0.4 * leans_left(planes))),
    "has a tiny value": ("value_scale", changing("value", lambda value, _: value / 10)),
    "has a saturated value": ("value_scale", changing("value", lambda value, _: np.clip(10 * value, -1, 1))),
    "has a shifted value": ("value_scale", changing("value", lambda value, _: np.maximum(value - 0.6, -1))),
    "has a dead value head": ("blind_value", changing("value", lambda value, _: 0 * value)),
    "has noise for a value": ("blind_value", changing("value", lambda value, _: RNG.uniform(-1, 1, len(value)))),
    "has Q-values in the tens": ("value_scale", lambda planes: {"q": 10 * healthy(planes)["logits"]}),
    "answers for the next row": ("miswired", changing("logits", lambda logits, _: np.roll(logits, 1, axis=0))),
    "has its logits shifted": ("miswired", changing("logits", lambda logits, _: np.roll(logits, 1, axis=1))),
    "plays full columns": (
        "illegal_moves",
        as_action(lambda action, planes: np.where(is_open(planes)[:, 3], action, 3)),
    ),
    "sees its rows upside down": ("miswired", lambda planes: healthy(planes[:, :, ::-1])),
    "sees the players swapped": ("miswired", lambda planes: healthy(planes[:, [1, 0, 2, 3]])),
    "gives the opponent's value": ("miswired", changing("value", lambda value, _: -value)),
    "gives a chance of winning": ("miswired", changing("value", lambda value, _: (value + 1) / 2)),
    "has its columns reversed": ("miswired", changing("logits", lambda logits, _: logits[:, ::-1])),
    "has its logits negated": ("plays_to_lose", changing("logits", lambda logits, _: -logits)),
    "numbers its actions from 1": ("miswired", as_action(lambda action, _: action + 1)),
}
