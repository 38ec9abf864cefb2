"""The marks that usual bugs in training leave on an agent: a wrong sign, a missed direction, a draw with a winner."""

import numpy as np

from c4oracle.rl_eval.core.lines import lines_of
from c4oracle.rl_eval.core.probabilities import best_legal, normalised
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver.common.arrays import Floats, Mask

MOST_OF_HABIT = 0.4
"""It avoids wins if it takes less than this share of those that its answers for other positions would."""
LEAST_HARM = 0.12
"""Its good-move rate is this much below that of its answers for other positions."""
MOST_OF_IMAGE = 0.6
"""The share of wins and blocks that it finds in a blind spot, against those in its mirror image."""
LEAST_LOPSIDED_SIGHT = 0.5
LEAST_SIGHT = 0.85
"""The share that it finds outside the spot: where the image shows the fault, and where nothing does."""
MOST_BLIND_SKILL = 0.4
"""The share that it finds in the spot, of those that random play misses."""
LEAST_DRAW_VALUE = 0.6
MOST_OFFSET = 0.35
_LATE = 0.8
"""The share of the board that is filled where games are really drawn."""
_IMAGES = {"along a falling diagonal": "along a rising diagonal"}
"""The edges are not compared, since a mere liking for one side would pass for blindness to the other."""
_IMAGES |= {image: words for words, image in _IMAGES.items()}


def plays_to_lose(evidence: Evidence) -> str | None:
    """An untrained network may like bad columns, so the test is against its own answers for other positions."""
    if evidence.played is None:
        return None
    suite = evidence.suite
    legal = suite.labels.legal
    elsewhere = np.random.default_rng(0).permutation(len(suite))
    preference = evidence.reply.preference
    is_by_preference = (
        preference is not None and evidence.reply.action is None and evidence.reply.mixed_strategy is None
    )
    liking = preference[elsewhere] if preference is not None and is_by_preference else evidence.played[elsewhere]
    by_habit = normalised(best_legal(liking, legal)) if is_by_preference else normalised((liking + 1e-9) * legal)
    is_legal = evidence.played.sum(axis=1) > 0

    def rates(moves: Mask, rows: Mask) -> tuple[Statistic, Statistic]:
        assert evidence.played is not None
        own, usual = (np.where(rows, (each * moves).sum(axis=1), np.nan) for each in (evidence.played, by_habit))
        return Statistic.mean(own), Statistic.mean(usual)

    wins = suite.games.threats().wins
    tests = (
        ("takes a win in one", wins, wins.any(axis=1) & (legal & ~wins).any(axis=1), MOST_OF_HABIT, 0.0),
        ("finds a good move", suite.labels.good, evidence.is_decisive, 1.0, LEAST_HARM),
    )
    for what, moves, rows, factor, margin in tests:
        if evidence.has_enough(rows & is_legal):
            own, usual = rates(moves, rows & is_legal)
            if evidence.is_surely_below(own - usual * factor, -margin):
                return (
                    f"It plays to lose: it {what} {share(own.value)} of the time, and its answers for other positions"
                    f" would {share(usual.value)} of the time. A reward or a result from the wrong side does that, and"
                    " so does a wrong sign in a search; `c4oracle audit` tells which from its replay buffer."
                )
    return None


def blind_spot(evidence: Evidence) -> str | None:
    """Diagonals are harder to learn. So one is judged against the other; any other group must be all but unseen."""
    if evidence.played is None:
        return None
    games = evidence.suite.games
    threats = games.threats()
    can_win = np.asarray(threats.wins.any(axis=1))
    moves = np.where(can_win[:, None], threats.wins, threats.blocks)
    is_urgent = can_win | (threats.blocks.any(axis=1) & (evidence.suite.labels.plies_to_end > 2))
    lines = lines_of(games.board)
    from_threats_side = games[is_urgent].cells() * np.where(can_win[is_urgent], 1, -1).astype(np.int8)[:, None, None]
    at_stake = lines.open_to(from_threats_side, 1)
    found = (evidence.played * moves).sum(axis=1)
    by_chance = (normalised(games.legal) * moves).sum(axis=1)
    beyond_chance = found - by_chance - MOST_BLIND_SKILL * (1 - by_chance)

    def rate(rows: Mask) -> Statistic:
        return Statistic.mean(np.where(rows, found, np.nan))

    only_in = {words: is_urgent.copy() for words in lines.groups()}
    for words, group in lines.groups().items():
        only_in[words][is_urgent] = ~at_stake[:, ~group].any(axis=1)
    only_in["along either diagonal"] = only_in["along a falling diagonal"] | only_in["along a rising diagonal"]
    spots = {}
    for words, rows in only_in.items():
        others = is_urgent & ~rows
        if not (evidence.has_enough(rows) and evidence.has_enough(others)):
            continue
        image = only_in[_IMAGES.get(words, words)]
        is_lopsided = evidence.has_enough(image) and evidence.is_surely_below(
            rate(rows) - rate(image) * MOST_OF_IMAGE, 0
        )
        is_lopsided = is_lopsided and evidence.is_surely_above(rate(others), LEAST_LOPSIDED_SIGHT)
        is_unseen = evidence.is_surely_below(Statistic.mean(np.where(rows, beyond_chance, np.nan)), 0)
        is_unseen = is_unseen and evidence.is_surely_above(rate(others), LEAST_SIGHT)
        if is_lopsided or is_unseen:
            spots[words] = rate(rows).value, rate(others).value
    if not spots:
        return None
    words = max(spots, key=lambda each: spots[each][1])
    return (
        f"It has a blind spot {words}: it takes or blocks {share(spots[words][0])} of the wins in one there, and"
        f" {share(spots[words][1])} of the others. `c4oracle audit --rules` tests the win check that it trained with."
    )


def draw_value(evidence: Evidence) -> str | None:
    """Its value follows the truth in won and lost positions, and takes a side in drawn ones."""
    value = evidence.reply.value
    suite = evidence.suite
    truth = suite.labels.values
    if (
        value is None
        or not evidence.has_own_values
        or not all(evidence.has_enough(truth == each) for each in (1, 0, -1))
    ):
        return None
    is_late = suite.games.plies >= _LATE * suite.games.game.max_plies
    sides = suite.games.sides
    winners: dict[str, Floats] = {
        "a win for the mover": value,
        "a loss for the mover": -value,
        "a win for the first player": value * sides,
        "a win for the second player": -value * sides,
    }
    for drawn, when in ((truth == 0, "drawn positions"), ((truth == 0) & is_late, "late drawn positions")):
        for result, said in winners.items():
            if evidence.has_enough(drawn) and _takes_a_side(evidence, said, drawn):
                return (
                    f"It scores a draw as {result}: in {when} its value averages {said[drawn].mean():.2f} that way."
                    " Look at the result of a full board in its training."
                )
    return None


def _takes_a_side(evidence: Evidence, said: Floats, drawn: Mask) -> bool:
    """Whether it is high in these drawn positions, and not just everywhere."""
    truth = evidence.suite.labels.values
    seats = evidence.suite.games.seats
    groups = [(truth == result) & (seats == seat) for result in (1, -1) for seat in (0, 1)]
    if not all(group.any() for group in groups) or np.mean([said[group].mean() for group in groups]) > MOST_OFFSET:
        return False
    return evidence.is_surely_above(Statistic.mean(np.where(drawn, said, np.nan)), LEAST_DRAW_VALUE)
