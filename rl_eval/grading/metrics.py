"""The measures. Each is a number for each position, so it can be cut by ply or paired between agents."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.stats import Estimate, GameNumbers
from c4oracle.rl_eval.core.storage import Store, StoredColumns
from c4oracle.rl_eval.suites.parts import is_large, parts_of, runs_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Array, Floats, Mask
from c4oracle.solver.scores import MAX_SCORE, plies_to_end

HEADLINE = "decisive_good_move_rate"
DRAW_BAND = 1 / 3  # a predicted value nearer to 0 than this reads as a draw
HIGHER, LOWER, NEAR_ZERO = 1, -1, 0

Metrics: TypeAlias = dict[str, Estimate]
Rows: TypeAlias = slice | Array
ALL_ROWS = slice(None)


class Metric(NamedTuple):
    title: str
    better: int
    """HIGHER, LOWER or NEAR_ZERO."""
    bounds: tuple[float, float] | None = None
    """The range of a metric that is not a rate. Q-values may take it farther."""

    @property
    def is_rate(self) -> bool:
        return self.bounds is None

    @property
    def span(self) -> float:
        """The most by which two cases can differ."""
        least, most = self.bounds or (0.0, 1.0)
        return most - least


_DECIDED = (("win", "wins", 1), ("loss", "losses", -1))
_DISTANCES = {"near": range(1, 9), "mid": range(9, 21), "far": range(21, 65)}
VALUE_GROUPS = {
    "value_mse_draw": ("in draws", 0, range(65)),
    **{f"value_mse_{name}": (f"in {title}", value, range(65)) for name, title, value in _DECIDED},
    **{
        f"value_mse_{name}_{reach}": (f"in {title} of {plies.start} to {plies[-1]} plies", value, plies)
        for name, title, value in _DECIDED
        for reach, plies in _DISTANCES.items()
    },
}
"""For each part of `value_mse`: its title, the true value, and the plies to the end."""

METRICS = {
    "decisive_good_move_rate": Metric("Good moves where it matters", HIGHER),
    "good_move_rate": Metric("Good moves", HIGHER),
    "perfect_move_rate": Metric("Perfect moves", HIGHER),
    "good_move_probability": Metric("Probability on good moves", HIGHER),
    "decisive_good_move_probability": Metric("Probability on good moves where it matters", HIGHER),
    "score_regret": Metric("Score regret", LOWER, (0, 2 * MAX_SCORE)),
    "illegal_move_rate": Metric("Illegal moves", LOWER),
    "missed_win_rate": Metric("Wins in one missed", LOWER),
    "missed_block_rate": Metric("Blocks missed", LOWER),
    "under_threat_rate": Metric("Moves under a threat", LOWER),
    "costly_missed_win_rate": Metric("Wins in one missed, at a cost", LOWER),
    "costly_missed_block_rate": Metric("Blocks missed, at a cost", LOWER),
    "costly_under_threat_rate": Metric("Moves under a threat, at a cost", LOWER),
    "harmless_missed_win_rate": Metric("Wins in one missed, and still won", LOWER),
    "harmless_missed_block_rate": Metric("Blocks missed in lost games", LOWER),
    "harmless_under_threat_rate": Metric("Moves under a threat in lost games", LOWER),
    "win_to_draw_rate": Metric("Wins turned to draws", LOWER),
    "win_to_loss_rate": Metric("Wins turned to losses", LOWER),
    "draw_to_loss_rate": Metric("Draws turned to losses", LOWER),
    "value_mse": Metric("Value MSE", LOWER, (0, 4)),
    "value_mae": Metric("Value MAE", LOWER, (0, 2)),
    "value_correlation": Metric("Value correlation", HIGHER, (-1, 1)),
    "value_accuracy": Metric("Win, draw or loss read right", HIGHER),
    "value_bias": Metric("Value bias", NEAR_ZERO, (-2, 2)),
    **{name: Metric(f"Value MSE {title}", LOWER, (0, 4)) for name, (title, _, _) in VALUE_GROUPS.items()},
    "value_return_mse": Metric("Value MSE against its own results", LOWER, (0, 4)),
    "return_truth_mse": Metric("Its own results' MSE against the truth", LOWER, (0, 4)),
    "q_mse": Metric("Q MSE", LOWER, (0, 4)),
    "q_mae": Metric("Q MAE", LOWER, (0, 2)),
    "q_correlation": Metric("Q correlation", HIGHER, (-1, 1)),
    "q_accuracy": Metric("Moves' results read right", HIGHER),
    "q_bias": Metric("Q bias", NEAR_ZERO, (-2, 2)),
    "mirror_move_gap": Metric("Moves that change in the mirror", LOWER),
    "mirror_value_gap": Metric("Value gap in the mirror", LOWER, (0, 2)),
    "symmetry_move_gap": Metric("Moves that change when turned or flipped", LOWER),
    "symmetry_value_gap": Metric("Value gap when turned or flipped", LOWER, (0, 2)),
}


class Targets(NamedTuple):
    """The true value of each position and of each move, discounted by the plies to the end."""

    value: Floats
    q: Floats

    @classmethod
    def of(cls, suite: Suite, discount: float) -> "Targets":
        labels = suite.labels
        move_scores = np.where(labels.legal, labels.move_scores, 0)
        move_lengths = plies_to_end(labels.board, labels.plies[:, None], move_scores)
        return cls(value=value_targets(suite, discount), q=np.sign(move_scores) * discount ** (move_lengths - 1.0))


def value_targets(suite: Suite, discount: float) -> Floats:
    """The `value` of Targets alone."""
    labels = suite.labels
    return np.asarray(labels.values.astype(np.float64) * discount ** (labels.plies_to_end - 1.0))


class Predictions(NamedTuple):
    """Predicted and true values, (N, k), and which of them count."""

    predicted: Floats
    true: Floats
    counted: Mask

    def part(self, rows: Rows) -> "Predictions":
        return Predictions(self.predicted[rows], self.true[rows], self.counted[rows])


def verdicts(predicted: Floats, true: Floats) -> Floats:
    """Predicted values as +1, 0 or -1. Under a discount the draw band shrinks with the target."""
    band = DRAW_BAND * np.where(true == 0, 1.0, np.abs(true))
    return np.asarray(np.sign(predicted) * (np.abs(predicted) > band))


def finite_q(q: Floats) -> Floats:
    """A move that an agent rules out with -inf counts as a predicted loss."""
    return np.where(np.isfinite(q), np.clip(q, -1e12, 1e12), -1.0)


@dataclass
class Measures:
    """One agent's numbers at each position of a suite."""

    game_numbers: GameNumbers
    cases: Mapping[str, Floats] = field(default_factory=dict)
    """For each metric that is a mean: its number at each position, and NaN where it does not apply."""
    correlated: dict[str, Predictions] = field(default_factory=dict)
    """For each metric that is a correlation: what it is between."""
    correlations: dict[str, Estimate | None] = field(default_factory=dict)
    """In place of `correlated`, where that is not kept: each over all the rows."""

    def add(self, cases: Mapping[str, Floats]) -> None:
        self.cases = {**self.cases, **cases}

    def only(self, name: str) -> "Measures":
        """With the cases of this one metric, in memory."""
        return Measures(self.game_numbers, {name: self.cases[name]} if name in self.cases else {})

    def estimate(self, name: str, rows: Rows = ALL_ROWS) -> Estimate | None:
        """None if the metric applies to none of these rows."""
        if name in self.correlated:
            return self._correlation(self.correlated[name].part(rows), rows)
        if name not in self.cases:
            return self.correlations.get(name) if rows is ALL_ROWS else None
        cases, games = self._applicable(self.cases[name], rows)
        bounds = METRICS[name].bounds
        if bounds is None:
            return stats.rate(cases, games)
        least = min(bounds[0], cases.min(initial=bounds[0]))
        most = max(bounds[1], cases.max(initial=bounds[1]))
        return stats.mean(cases, least, most, games)

    def _applicable(self, cases: Floats, rows: Rows = ALL_ROWS) -> tuple[Floats, GameNumbers]:
        cases = cases[rows]
        applies = ~np.isnan(cases)
        return cases[applies], None if self.game_numbers is None else self.game_numbers[rows][applies]

    def _correlation(self, predictions: Predictions, rows: Rows) -> Estimate | None:
        """The moves of one position are not independent, so they count as one game."""
        predicted, true, counted = predictions
        games = np.arange(len(counted)) if self.game_numbers is None else self.game_numbers[rows]
        found = stats.correlation(predicted[counted], true[counted], games[np.nonzero(counted)[0]])
        return found and replace(found, n=len(counted))

    def estimates(self, rows: Rows = ALL_ROWS, names: Iterable[str] = METRICS) -> Metrics:
        """Those of the named metrics that apply."""
        found = {name: self.estimate(name, rows) for name in names}
        return {name: estimate for name, estimate in found.items() if estimate is not None}

    def difference(self, name: str, other: "Measures") -> Estimate | None:
        """Its metric minus another's, position by position, which gives a far narrower interval than two grades do."""
        if name not in self.cases or name not in other.cases:
            return None
        return self.difference_of(self.cases[name] - other.cases[name], METRICS[name].span)

    def difference_of(self, gaps: Floats, span: float) -> Estimate | None:
        """The mean of a gap at each position, which is NaN where there is none."""
        gaps, games = self._applicable(gaps.round(12))
        return stats.difference(gaps, max(span, np.abs(gaps).max(initial=0)), games)

    def minus(self, other: "Measures") -> Metrics:
        """The `difference` in every metric that both have."""
        differences = {name: self.difference(name, other) for name in METRICS}
        return {name: estimate for name, estimate in differences.items() if estimate is not None}

    def add_predictions(self, kind: str, predictions: Predictions) -> None:
        """The metrics `KIND_mse` and so on. A position counts once, as the mean over its counted values."""
        predicted, true, counted = predictions
        errors = predicted - true
        by_name = {
            "mse": errors**2,
            "mae": np.abs(errors),
            "accuracy": verdicts(predicted, true) == np.sign(true),
            "bias": errors,
        }
        counts = counted.sum(axis=1)
        for name, cases in by_name.items():
            self.add({f"{kind}_{name}": np.einsum("nk->n", np.where(counted, cases, 0.0)) / counts})
        self.correlated[f"{kind}_correlation"] = predictions


def measure(
    suite: Suite, reply: Reply, discount: float = 1.0, images: Mapping[Symmetry, Reply] | None = None
) -> Measures:
    """All that a reply shows. `images` holds the replies to the positions' images."""
    measures = measure_values(suite, reply, discount)
    measures.add(move_cases(suite, reply))
    if images:
        measures.add(_symmetry_cases(suite, reply, images))
    return measures


def measure_values(suite: Suite, reply: Reply, discount: float) -> Measures:
    """The metrics of values and Q-values alone."""
    measures = Measures(suite.game_numbers)
    if reply.value is not None:
        true_values = value_targets(suite, discount)
        every_row = np.ones((len(suite), 1), np.bool_)
        measures.add_predictions("value", Predictions(reply.value[:, None], true_values[:, None], every_row))
        labels = suite.labels
        distances = labels.plies_to_end
        for name, (_, value, plies) in VALUE_GROUPS.items():
            applies = (labels.values == value) & (plies.start <= distances) & (distances < plies.stop)
            measures.add({name: _only_where(applies, measures.cases["value_mse"])})
    if reply.q is not None:
        measures.add_predictions("q", Predictions(finite_q(reply.q), Targets.of(suite, discount).q, suite.labels.legal))
    return measures


def _only_where(applies: Mask | np.bool_, cases: Floats) -> Floats:
    return np.where(applies, cases, np.nan)


def return_cases(suite: Suite, agent: Agent, reply: Reply, discount: float) -> dict[str, Floats]:
    """A value's error from the results of the agent's games against itself, and their error from the truth."""
    self_play = suite.self_play
    if self_play is None or agent not in self_play.agents or reply.value is None:
        return {}
    is_own_game = self_play.players == self_play.agents.index(agent)
    returns = self_play.results * discount ** (self_play.plies_left - 1.0)
    return {
        "value_return_mse": _only_where(is_own_game, (reply.value - returns) ** 2),
        "return_truth_mse": _only_where(is_own_game, (returns - value_targets(suite, discount)) ** 2),
    }


class _Marking(NamedTuple):
    """How one metric marks the moves of a suite."""

    by_move: Array
    for_a_forfeit: Array | int = 0
    applies: Mask | np.bool_ = np.True_

    def of(self, played: Floats, forfeits: Mask) -> Floats:
        return _only_where(self.applies, np.einsum("na,na->n", played, self.by_move) + forfeits * self.for_a_forfeit)


_markings_by_suite: WeakKeyDictionary[Suite, dict[str, _Marking]] = WeakKeyDictionary()


def _markings(suite: Suite) -> dict[str, _Marking]:
    """An illegal action is never good, and as costly as the worst move."""
    if suite in _markings_by_suite:
        return _markings_by_suite[suite]
    labels = suite.labels
    legal = labels.legal
    results = np.sign(labels.move_scores)
    is_good = labels.good
    regrets = np.where(legal, labels.scores[:, None].astype(np.int16) - labels.move_scores, 0)

    threats = suite.games.threats()
    can_win = threats.wins.any(axis=1)
    is_threatened = ~can_win & threats.blocks.any(axis=1)
    block_helps = is_threatened & (labels.plies_to_end > 2)
    has_safe_move = (legal & ~threats.unders).any(axis=1)
    can_avoid_under = ~can_win & ~is_threatened & threats.unders.any(axis=1) & has_safe_move

    markings = {
        "decisive_good_move_rate": _Marking(is_good, applies=(is_good != legal).any(axis=1)),
        "good_move_rate": _Marking(is_good),
        "perfect_move_rate": _Marking(labels.best),
        "score_regret": _Marking(regrets, for_a_forfeit=regrets.max(axis=1)),
        "win_to_draw_rate": _Marking(results == 0, applies=labels.values == 1),
        "win_to_loss_rate": _Marking(results == -1, for_a_forfeit=1, applies=labels.values == 1),
        "draw_to_loss_rate": _Marking(results == -1, for_a_forfeit=1, applies=labels.values == 0),
    }
    slips = {
        "missed_win_rate": _Marking(~threats.wins, for_a_forfeit=1, applies=can_win),
        "missed_block_rate": _Marking(~threats.blocks, for_a_forfeit=1, applies=block_helps),
        "under_threat_rate": _Marking(threats.unders, applies=can_avoid_under),
    }
    for name, slip in slips.items():
        markings[name] = slip
        markings[f"costly_{name}"] = slip._replace(by_move=slip.by_move & ~is_good)
        markings[f"harmless_{name}"] = _Marking(slip.by_move & is_good, applies=slip.applies)
    _markings_by_suite[suite] = markings
    return markings


def _forfeits(played: Floats) -> Mask:
    return np.asarray(np.einsum("na->n", played) == 0)


def move_cases(suite: Suite, reply: Reply) -> dict[str, Floats]:
    """The metrics of moves."""
    legal = suite.labels.legal
    played = reply.action_probabilities(legal)
    if played is None:
        return {}
    forfeits = _forfeits(played)
    cases = {name: marking.of(played, forfeits) for name, marking in _markings(suite).items()}
    cases["illegal_move_rate"] = reply.prefers_illegal(legal).astype(np.float64)
    policy = reply.policy(legal)
    if policy is not None:
        cases["good_move_probability"] = np.einsum("na,na->n", policy, suite.labels.good)
        cases["decisive_good_move_probability"] = _markings(suite)[HEADLINE].of(policy, np.zeros_like(forfeits))
    return cases


def cases_of(name: str, suite: Suite, reply: Reply) -> Floats:
    """One metric of the moves that are played, for a reply that has some."""
    played = reply.action_probabilities(suite.labels.legal)
    assert played is not None
    return _markings(suite)[name].of(played, _forfeits(played))


def has_no_symmetry(games: Games) -> Mask:
    """A position that is its own image has moves that are each other's, and no agent can tell those apart."""
    game = games.game
    differs = [game.transform(games.states, symmetry) != games.states for symmetry in game.symmetries]
    return np.asarray(np.all(differs, axis=0))


def reply_gaps(games: Games, reply: Reply, other: Reply, applies: Mask | bool) -> dict[str, Floats]:
    """How far apart two replies to the same positions are, as the cases of the symmetry metrics."""
    gaps = {}
    played = reply.action_probabilities(games.legal)
    played_by_other = other.action_probabilities(games.legal)
    if played is not None and played_by_other is not None:
        gaps["symmetry_move_gap"] = np.abs(played - played_by_other).sum(axis=1) / 2
    if reply.value is not None and other.value is not None:
        gaps["symmetry_value_gap"] = np.abs(reply.value - other.value)
    return {name: np.where(applies, cases, np.nan) for name, cases in gaps.items()}


def _symmetry_cases(suite: Suite, reply: Reply, images: Mapping[Symmetry, Reply]) -> dict[str, Floats]:
    """The gap to the mirror image; and, if there are other images, the mean gap to them all."""
    games = suite.games
    applies = has_no_symmetry(games)
    by_image = [
        reply_gaps(games, reply, as_played(games, symmetry, image), applies) for symmetry, image in images.items()
    ]
    cases = {name.replace("symmetry", "mirror"): gaps for name, gaps in by_image[0].items()}
    if len(by_image) > 1:
        cases |= {name: np.mean([gaps[name] for gaps in by_image], axis=0) for name in by_image[0]}
    return cases


def as_played(games: Games, symmetry: Symmetry, image_reply: Reply) -> Reply:
    """The moves and values of a reply to the games' images, turned back. Ties are broken before it is turned."""
    played = image_reply.action_probabilities(games.transformed(symmetry).legal)
    return Reply(value=image_reply.value, mixed_strategy=None if played is None else played[:, symmetry.actions])


# Measures of a large suite: made a part at a time, and kept in a Store. They are over all its positions.


def measures_in_parts(suite: Suite, measure_part: Callable[[slice, Suite], Measures], store: Store | None) -> Measures:
    """`measure_part` takes some rows, and the suite of those. A suite that is not large is one part, and unstored."""
    if store is None or not is_large(suite):
        return measure_part(slice(None), suite)
    cases = StoredColumns(store)
    scratch = Store()
    correlated: dict[str, StoredColumns] = {}
    for rows, part in parts_of(suite):
        measures = measure_part(rows, part)
        cases.append(measures.cases)
        for name, predictions in measures.correlated.items():
            correlated.setdefault(name, StoredColumns(scratch)).append(predictions._asdict())

    def read(columns: StoredColumns) -> Iterator[Predictions]:
        return (Predictions(**columns.rows(rows)) for rows in runs_of(len(suite)))

    correlations = {
        name: stats.correlation_in_parts(partial(read, columns), suite.game_numbers)
        for name, columns in correlated.items()
    }
    return Measures(suite.game_numbers, cases, correlations=correlations)


def put_away(measures: Measures, store: Store) -> Measures:
    """The same measures, with nothing for each position left in memory."""
    cases = StoredColumns(store)
    cases.append(measures.cases)
    correlations = {name: measures.estimate(name) for name in measures.correlated}
    return replace(measures, cases=cases, correlated={}, correlations=correlations)
