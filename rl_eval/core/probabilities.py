"""Rows of numbers over a game's actions."""

import numpy as np

from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask


def normalised(weights: Array) -> Floats:
    """Rows scaled to sum to 1. Rows of zeros stay so."""
    totals = weights.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(weights / np.where(totals > 0, totals, 1))


def softmax(logits: Floats) -> Floats:
    """Along the last axis. Rows of nothing but -inf come out uniform."""
    logits = np.maximum(logits, -1e300)
    return normalised(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def legal_first(preferences: Array, legal: Mask) -> Floats:
    """The preferences, with every illegal move below every legal one."""
    return np.where(legal, np.maximum(preferences.astype(np.float64), -1e299), -np.inf)


def best_legal(preferences: Array, legal: Mask) -> Mask:
    """The legal moves that share the highest preference."""
    preferences = legal_first(preferences, legal)
    return np.asarray(legal & (preferences == preferences.max(axis=1, keepdims=True)))


def draw_actions(probabilities: Floats, rng: np.random.Generator) -> Integers:
    """One action from each row."""
    cumulative = probabilities.cumsum(axis=1)
    thresholds = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    return np.asarray((cumulative > thresholds).argmax(axis=1))
