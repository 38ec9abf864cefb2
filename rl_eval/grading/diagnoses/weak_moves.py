"""Is the agent much weaker in one seat, or when it is lost? Does it play illegal moves?

Some positions are harder than others, so a group is judged by *skill*: the share of random play's
regret on that same group which the agent avoids.
"""

import numpy as np

from c4oracle.rl_eval.core.probabilities import normalised
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import Evidence, moves_are_beyond_luck
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver.common.arrays import Floats, Mask

MUCH_WEAKER = 0.6
"""Skill in one group is less than this share of skill in the other."""
LEAST_SKILL = 0.2
"""Below this, an agent has no skill to lose."""
LEAST_HURRY = 0.1
"""How much more often than by chance an agent must take the fastest win, for its losses' length to count."""
EXPECTS_A_LOSS = -1 / 3


def weak_seat(evidence: Evidence) -> str | None:
    seats = evidence.suite.games.seats
    for weak, strong in (("second", "first"), ("first", "second")):
        in_weak_seat = seats == ("first", "second").index(weak)
        skills = _if_much_weaker(evidence, in_weak_seat, ~in_weak_seat)
        if skills:
            return (
                f"It is much weaker as the {weak} player: it avoids {_of_random_regret(skills[0])} there,"
                f" and {share(skills[1])} as the {strong}."
            )
    return None


def weak_when_losing(evidence: Evidence) -> str | None:
    """Won positions are left out, so that both groups call for defence and neither has a win to take."""
    values = evidence.suite.labels.values
    groups = {("when it is lost", "in drawn positions"): (values < 0, values == 0)}
    if evidence.reply.value is not None:
        expects_a_loss = evidence.reply.value < EXPECTS_A_LOSS
        wording = ("when its own value says that it is losing", "in other drawn or lost positions")
        groups[wording] = ((values <= 0) & expects_a_loss, (values <= 0) & ~expects_a_loss)
    for (when, otherwise), (weak, strong) in groups.items():
        skills = _if_much_weaker(evidence, weak, strong)
        if skills and not _plays_only_for_the_result(evidence):
            return (
                f"It is much weaker {when}: it avoids {_of_random_regret(skills[0])} there,"
                f" and {share(skills[1])} {otherwise}."
            )
    return None


def _of_random_regret(skill: float) -> str:
    return f"{share(skill) if skill > 0.005 else 'none'} of random play's regret"


def _if_much_weaker(evidence: Evidence, weak: Mask, strong: Mask) -> tuple[float, float] | None:
    """Its skill in the two groups, if the first is surely much lower. A gap that a short search has too is allowed."""
    has_regret = evidence.baselines["random"].cases["score_regret"] > 0
    if evidence.played is None or not all(evidence.has_enough(group & has_regret) for group in (weak, strong)):
        return None
    regrets = evidence.measures.cases["score_regret"]
    weak_skill = _skill(evidence, regrets, weak)
    strong_skill = _skill(evidence, regrets, strong)
    if not evidence.is_surely_above(strong_skill, LEAST_SKILL):
        return None
    expected_ratio = _ratio_for_a_search(evidence, weak, strong)
    if expected_ratio < LEAST_SKILL:
        return None
    if not evidence.is_surely_below(weak_skill - strong_skill * (MUCH_WEAKER * expected_ratio), 0):
        return None
    if not _is_beyond_luck(evidence, strong):
        return None
    return weak_skill.value, strong_skill.value


def _is_beyond_luck(evidence: Evidence, group: Mask) -> bool:
    good_moves = evidence.measures.cases[HEADLINE][group & evidence.is_decisive]
    return moves_are_beyond_luck(evidence.suite[group], float(np.sum(good_moves)) / max(len(good_moves), 1))


def _ratio_for_a_search(evidence: Evidence, weak: Mask, strong: Mask) -> float:
    """The lowest ratio of skills in the two groups for a search of 1 or 2 plies, which treats them alike. At most 1."""
    ratio = 1.0
    for regrets in evidence.regrets_of_short_searches:
        on_strong = _skill(evidence, regrets, strong).value
        if on_strong > LEAST_SKILL:
            ratio = min(ratio, _skill(evidence, regrets, weak).value / on_strong)
    return ratio


def _skill(evidence: Evidence, regrets: Floats, group: Mask) -> Statistic:
    random_regret = evidence.baselines["random"].cases["score_regret"] * group
    return Statistic.ratio(random_regret - regrets * group, random_regret)


def _plays_only_for_the_result(evidence: Evidence) -> bool:
    """Such an agent is in no hurry to win either, and takes any move in a lost game by design."""
    labels = evidence.suite.labels
    assert evidence.played is not None
    is_winning_move = labels.good & (labels.values > 0)[:, None]
    wins = (evidence.played * is_winning_move).sum(axis=1)
    fastest = (evidence.played * is_winning_move * labels.best).sum(axis=1)
    fastest_by_chance = wins * (normalised(is_winning_move) * labels.best).sum(axis=1)
    room = wins - fastest_by_chance
    if not evidence.has_enough(room > 1e-9):
        return True
    return not evidence.is_surely_above(Statistic.ratio(fastest - fastest_by_chance, room), LEAST_HURRY)


def illegal_moves(evidence: Evidence) -> str | None:
    """Only an action given outright can be illegal: logits, a policy and Q-values are masked."""
    evidence = evidence.whole or evidence  # a sample could miss a rare one
    forfeits = evidence.forfeits()
    if not len(forfeits):
        return None
    example = evidence.suite.games.moves_at(forfeits[0])
    return (
        f"It plays an illegal move in {len(forfeits):,} of {len(evidence.suite):,} positions, such as '{example}'."
        " In a match, that forfeits the game."
    )
