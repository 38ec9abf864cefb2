"""An agent's winning tree: its move, then every reply, a ply at a time. docs/playing.md defines it.

A branch leaves the tree at the agent's first mistake. The same walk follows some of those strays, to find whole games
that the agent loses; and all of them while it may still be proved that it never does worse than the game's value.
"""

from contextlib import suppress

import numpy as np

from c4oracle.rl_eval.agents.opponents import Perfect
from c4oracle.rl_eval.arena.blunders import impatient
from c4oracle.rl_eval.arena.questioning import Questioning
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import gives_away_value, play_out
from c4oracle.rl_eval.core.results import Part
from c4oracle.solver import OutOfReachError, Truth
from c4oracle.solver.common.arrays import Integers, Scores, first_occurrences, is_among, slices
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

MOST_IN_A_PLY = 10_000_000
"""Positions. A ply is held in memory at once."""
_ASKED_AT_ONCE = 1 << 15
_MOST_STRAYS = 20_000
_PARTS_OF_BUDGET = 12
"""The strays of one ply take so small a part of what is left."""
_TURNS_IN_SIGHT = 4
_NODES_FOR_A_GLANCE = 20_000


class Level(Part, frozen=True):
    """The winning tree at one ply at which the agent moves."""

    ply: int
    positions: int
    mistakes: int
    """The positions in which it gives away a win or a draw, or moves illegally."""


class Walk:
    """One walk, with the agent in one seat. Its attributes say what it has found so far."""

    def __init__(
        self, agent: Agent, truth: Truth, seat: int, budget: float, wanted: int, rng: np.random.Generator
    ) -> None:
        """It asks about up to `budget` positions, and looks for `wanted` games that the agent loses."""
        self.questioning = Questioning(agent, rng)
        self.truth = impatient(truth) if truth.max_nodes else truth
        self.seat = seat
        self.budget = budget
        self.wanted = wanted
        self.rng = rng
        self._nothing = Games.start(truth.game, 0)

        self.levels: list[Level] = []
        """Those that are complete."""
        self.is_whole = False
        """Whether `levels` reaches the end of every branch."""
        self.first_mistake: str | None = None
        self.first_forfeit: str | None = None
        self.lost_games = self._nothing
        self.value: int | None = None
        """That of the game, for its seat, if it is in reach."""
        self.is_proof = False
        """Whether every game that it can meet was followed, and none fell below `value`."""
        self._is_cut = False
        self._may_prove = True

    def run(self, stage: Stage) -> None:
        start = Games.start(self.truth.game, 1)
        with suppress(OutOfReachError):
            self.value = int(self.truth.value_states(start.states)[0]) * (-1 if self.seat else 1)
        tree, strays = self._after_replies(start, self._nothing) if self.seat else (start, self._nothing)
        if self.value is None:
            tree, strays = self._cut(tree, strays)
        while len(tree) or len(strays):
            if len(tree) + len(strays) > self._room:
                self._play_out(strays)
                return
            tree, strays = self._after_replies(*self._after_its_moves(tree, strays, stage))
            self.is_whole = not self._is_cut and not len(tree)
        self.is_proof = self._may_prove

    @property
    def _room(self) -> float:
        return min(self.budget - self.questioning.asked, MOST_IN_A_PLY)

    def _cut(self, tree: Games, strays: Games) -> tuple[Games, Games]:
        """The tree is counted no further, so its branches are strays."""
        self._is_cut = self._is_cut or bool(len(tree))
        self._may_prove = False
        return self._nothing, self._joined(tree, strays)

    def _joined(self, *parts: Games) -> Games:
        return Games.join(self.truth.game, [self._nothing, *parts])

    # The agent's turn.

    def _after_its_moves(self, tree: Games, strays: Games, stage: Stage) -> tuple[Games, Games]:
        try:
            tree, mistaken = self._counted(tree, stage)
        except OutOfReachError:
            tree, strays = self._cut(tree, strays)
            mistaken = self._nothing
        rows, actions = self._moves(strays, every=self._may_prove)
        strays = self._joined(mistaken, strays[rows].play(actions))
        stage.reach(self.questioning.asked)
        if self._may_prove and self.value is not None:
            values = self.truth.try_score_states(strays.states, -1, 1)
            self._may_prove = bool(((values != NO_SCORE) & (values <= -self.value)).all())
        return tree, strays[~strays.finished]

    def _counted(self, tree: Games, stage: Stage) -> tuple[Games, Games]:
        """Add a level, and return the games after its good moves that go on, and those after its mistakes."""
        good = []
        bad = []
        mistakes = 0
        first = None
        for part in slices(len(tree), _ASKED_AT_ONCE):
            games = tree[part]
            with stage.batch(len(games)):
                rows, actions = self._moves(games, every=True)
                after = games[rows].play(actions)
                is_mistake = gives_away_value(self.truth, games.states[rows], after.states)
            forfeits = np.bincount(rows, minlength=len(games)) == 0
            erring = np.union1d(rows[is_mistake], np.flatnonzero(forfeits))
            mistakes += len(erring)
            good.append(after[~is_mistake & ~after.finished])
            bad.append(after[is_mistake])
            if first is None and len(erring):
                first = bad[-1].moves_at(0) if len(bad[-1]) else games.moves_at(int(erring[0]))
        if self.first_mistake is None:
            self.first_mistake = first
        if len(tree):
            self.levels.append(Level(int(tree[:1].plies[0]), len(tree), mistakes))
        return self._joined(*good), self._joined(*bad)

    def _moves(self, games: Games, every: bool) -> tuple[Integers, Integers]:
        """The row and the action of each legal move that it makes; with `every`, of each that it says it might."""
        moves = self.questioning.moves(games, every)
        forfeits = ~moves.any(axis=1)
        if forfeits.any():
            self._may_prove = False
            if self.first_forfeit is None:
                self.first_forfeit = games.moves_at(int(forfeits.argmax()))
        rows, actions = np.nonzero(moves)
        return rows, actions

    # The opponent's turn.

    def _after_replies(self, tree: Games, strays: Games) -> tuple[Games, Games]:
        children = self._children(tree)
        if len(children) > self._room:
            children, strays = self._cut(tree, strays)
        if self._may_prove:
            all_strays = self._children(strays, beside=children)
            if self._may_prove and len(children) + len(all_strays) <= self._room:
                return children, all_strays
            self._may_prove = False
        if len(self.lost_games) >= self.wanted:
            return children, self._nothing
        few_strays = self._children(self._narrowed(strays), beside=children)
        return children, few_strays[: int(self._room - len(children))] if len(children) else few_strays

    def _children(self, games: Games, beside: Games | None = None) -> Games:
        """The unfinished games after every reply, with each position once. It notes the games that a reply wins."""
        game = games.game
        self._note_losses(games[np.flatnonzero(game.can_win(games.states))[: self.wanted + 1]])
        states, goes_on = game.children(games.states)
        goes_on[goes_on] = ~Games(game, states[goes_on]).finished
        places = np.flatnonzero(goes_on)
        if not self.questioning.agent.sees_history:
            states = states[goes_on]
            rows = first_occurrences(states)
            places = places[rows[~is_among(states[rows], np.sort(beside.states))] if beside else rows]
        parents, actions = np.divmod(places, game.num_actions)
        return games[parents].play(actions)

    def _note_losses(self, games: Games) -> None:
        """The opponent has a win in one in each."""
        if len(games):
            self._may_prove = False
            self._add_lost(games.play(games.threats().wins.argmax(axis=1)))

    def _add_lost(self, games: Games) -> None:
        lost = self._joined(self.lost_games, games)
        self.lost_games = lost[first_occurrences(np.array(lost.moves()))[: self.wanted]]

    # Looking for lost games.

    def _narrowed(self, strays: Games) -> Games:
        """Those that are best for the player to move, where the agent has already gone most wrong."""
        positions = min(self._room / _PARTS_OF_BUDGET, _MOST_STRAYS)
        count = max(int(positions // strays.game.num_actions), 1)
        if len(strays) <= count:
            return strays
        shuffled = strays[self.rng.permutation(len(strays))[:_MOST_STRAYS]]
        return shuffled[np.argsort(-self._guiding_scores(shuffled), kind="stable")[:count]]

    def _play_out(self, strays: Games) -> None:
        """The budget is spent, but a position that the agent has lost can still be played out."""
        scores = self._guiding_scores(strays)
        count = min(int(np.count_nonzero(scores < 0)), self.wanted - len(self.lost_games))
        soonest_lost = strays[np.argsort(scores, kind="stable")[:count]]
        seating = np.tile([self.seat, 1 - self.seat], (count, 1))
        with suppress(OutOfReachError):
            played = play_out(soonest_lost, [self.questioning.agent, Perfect(self.truth)], seating, self.rng)
            self._add_lost(played.games[~played.forfeited])

    def _guiding_scores(self, games: Games) -> Scores:
        """The true scores. Where searches have a budget: those of the quick wins and losses that it proves, or 0."""
        if self.truth.max_nodes is None:
            return self.truth.score_states(games.states)
        glancing = self.truth.with_budget(most=_NODES_FOR_A_GLANCE)
        empty = games.game.max_plies - games.plies
        too_slow_win = np.maximum((empty + 1) // 2 - _TURNS_IN_SIGHT, 0)
        too_slow_loss = np.minimum(_TURNS_IN_SIGHT - empty // 2, 0)
        wins = glancing.try_score_states(games.states, too_slow_win, MAX_SCORE)
        losses = glancing.try_score_states(games.states, -MAX_SCORE, too_slow_loss)
        is_lost = (losses < too_slow_loss) & (losses != NO_SCORE)
        return np.select([wins > too_slow_win, is_lost], [wins, losses], np.int8(0))
