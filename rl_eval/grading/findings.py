"""What a report's numbers mean, in plain words.

A finding states what was measured. It names no cause, and gives no advice: that is for the remedies,
whose effects are measured. A comparison with a baseline is paired, position by position.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.outputs import MOST_CLIPPED
from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.breakdowns import SIGHT_RATE, distances
from c4oracle.rl_eval.grading.diagnoses import ABOUT_VALUES_ONLY
from c4oracle.rl_eval.grading.diagnoses.symmetry import symmetry_findings
from c4oracle.rl_eval.grading.diagnoses.value_scale import fitting_discount
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.grading.report import Coverage, Report, SuiteSummary
from c4oracle.rl_eval.grading.wording import share
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.text import counted, joined

_PLAYERS = {
    "random": "random play",
    "centre": "the board-blind centre player",
    "lookahead:2": "a 2-ply search",
    "lookahead:4": "a 4-ply search",
}
_BLIND_PLAYERS = ("random", "centre")
_SKILLED_CORRELATION = 0.45
_SLIPS = {
    "missed_win_rate": "by missing a win in one (it misses {} of such wins, {} at a cost)",
    "missed_block_rate": "by not blocking a threat (it leaves {} of threats, {} at a cost)",
    "under_threat_rate": "by playing under a threat ({} of the times that it could, {} at a cost)",
}
WEAKNESSES = ("It gives away a result", "It finds a good move", "In positions of the kind")
"""How the findings begin that say where it is weak."""
_ASKED_TWICE = 64
_NOTABLE_CHANGE = 0.01
_NOTABLE_SLIP = 0.02
_NOTABLE_BIAS = 0.1
_CONFIDENT = 0.8
_NOTABLE_OVERCONFIDENCE = 0.2


def findings(report: Report, evidence: Evidence, unsteady: str | None) -> list[str]:
    """The diagnoses come first. Details of a part that is broken would mislead, so they are left out."""
    codes = {diagnosis.code for diagnosis in report.diagnoses}
    texts = [report.unconfirmed] if report.unconfirmed else []
    texts += [diagnosis.text for diagnosis in report.diagnoses]
    texts += [unsteady] if unsteady else []
    texts += _standing(report, evidence)
    if codes <= set(ABOUT_VALUES_ONLY):
        texts += [*_slips(report), *_sight(report, evidence), *_weak_kind(evidence)]
    if not codes & {"miswired", "ignores_input"}:
        texts += symmetry_findings(report)
    value = evidence.reply.value
    is_wholly_blind = value is not None and np.ptp(value) == 0 and "ignores_input" in codes
    if evidence.clipped > MOST_CLIPPED:
        texts.append(
            f"--clip changed {share(evidence.clipped)} of its values, so the figures for them are not its own."
            " Give their range with --value-range."
        )
    elif value is not None and not is_wholly_blind and not codes & {"miswired", "blind_value"}:
        texts += [*_value_skill(report, evidence), *_own_returns(report, evidence)]
        if evidence.has_own_values and (discount := fitting_discount(evidence)):
            texts.append(
                f"Its value fits a discount of {discount:g} a ply. To grade it so, give --discount {discount:g}."
            )
        elif not codes and evidence.suite.can_calibrate:
            texts += [*_bias(report), *_overconfidence(evidence)]
    return texts


def unconfirmed(agent: CallableAgent, evidence: Evidence) -> str | None:
    """What a report says first, if nothing shows that the agent got the input that it was trained on."""
    if agent.is_wiring_stated or (not agent.wiring.doubt and _shows_skill(evidence)):
        return None
    why = agent.wiring.doubt or f"It was given the default, '{agent.encoding}', and shows no skill."
    search = "" if agent.wiring.doubt else ", or try --encoding auto"
    return f"Its input is unconfirmed, so this may not be its own grade. {why} Name its --encoding{search}."


def unsteadiness(agent: CallableAgent, games: Games) -> str | None:
    """Whether it answers otherwise when asked again among other positions, as dropout and batch statistics do."""
    shared = min(_ASKED_TWICE, len(games) // 3)
    if not shared:
        return None
    rows = np.linspace(0, len(games) - 1, 3 * shared).astype(np.int64)
    once = agent.outputs(games[rows[: 2 * shared]])[shared:]
    twice = agent.outputs(games[rows[shared:]])[:shared]
    legal = games[rows[shared : 2 * shared]].legal
    gaps = {}
    if once.value is not None and twice.value is not None:
        gaps["value"] = float(np.abs(once.value - twice.value).mean())
    if (policy := once.policy(legal)) is not None and (again := twice.policy(legal)) is not None:
        gaps["policy"] = float(np.abs(policy - again).sum(axis=1).mean() / 2)
    changes = [f"its {name} by {gap:.2f}" for name, gap in gaps.items() if gap > _NOTABLE_CHANGE]
    if not changes:
        return None
    return (
        f"Its outputs change when it is asked twice: {joined(changes)} on average, in {counted(shared, 'position')}."
        " A network does that if it is left in training mode, with dropout or batch normalisation."
    )


def _shows_skill(evidence: Evidence) -> bool:
    """Whether its moves beat both players that are blind to the board. A short suite is judged by its figures."""
    if evidence.played is None or not evidence.is_decisive.any():
        return evidence.value_follows_the_truth(0)
    own = evidence.measures.cases[HEADLINE]
    if not evidence.has_enough(evidence.is_decisive):
        return all(np.nanmean(own) > np.nanmean(evidence.baselines[name].cases[HEADLINE]) for name in _BLIND_PLAYERS)
    return all(evidence.surely_beats(name, own) for name in _BLIND_PLAYERS) or evidence.value_follows_the_truth(
        _SKILLED_CORRELATION
    )


def _standing(report: Report, evidence: Evidence) -> Iterator[str]:
    """Its place among the baselines. The floor is `centre`, except on a suite where random play does better."""
    own = report.metrics.get(HEADLINE)
    if own is None:
        return
    if own.estimate == 1:
        yield f"It never gave away a win or a draw, in {counted(own.n, 'position')} where it could have."
        return
    rates = {name: report.baselines[name][HEADLINE].estimate for name in _PLAYERS}
    floor = "centre" if rates["centre"] >= rates["random"] else "random"
    steps = [floor]
    for search in ("lookahead:2", "lookahead:4"):
        if rates[search] > rates[steps[-1]]:
            steps.append(search)

    standing: list[str] = []
    for name in steps:
        gap = evidence.measures.difference(HEADLINE, evidence.baselines[name])
        assert gap is not None
        player = f"{_PLAYERS[name]} ({share(rates[name])})"
        if gap.sign > 0:
            standing = [f"above {player}"]
        else:
            standing.append(f"below {player}" if gap.sign < 0 else f"within chance of {player}")
            break
    yield f"Where the move matters it keeps the result {share(own.estimate, 1)} of the time: {', and '.join(standing)}."


def _slips(report: Report) -> Iterator[str]:
    def is_notable(name: str) -> bool:
        return name in report.metrics and report.metrics[name].low > _NOTABLE_SLIP

    costly = [
        text.format(share(report.metrics[name].estimate), share(report.metrics[f"costly_{name}"].estimate))
        for name, text in _SLIPS.items()
        if is_notable(f"costly_{name}")
    ]
    if costly:
        yield f"It gives away a result {joined(costly)}."
    if is_notable("harmless_missed_win_rate") and not is_notable("costly_missed_win_rate"):
        yield (
            f"It passes up {share(report.metrics['harmless_missed_win_rate'].estimate)} of its wins in one at no cost:"
            " the game stays won. That raises its regret. Targets with no discount give it no reason to hurry."
        )
    elif any(is_notable(f"harmless_{name}") for name in _SLIPS) and report.metrics["good_move_rate"].estimate == 1:
        yield "It does not always take the fastest win or the slowest loss. That raises its regret, and cost no result."


def _sight(report: Report, evidence: Evidence) -> Iterator[str]:
    if not report.sight or report.metrics[HEADLINE].estimate == 1:
        return
    cases = evidence.measures.cases[HEADLINE]
    is_farther = evidence.is_decisive & (distances(evidence.suite) > report.sight)
    if evidence.has_enough(is_farther) and cases[is_farther].mean() < SIGHT_RATE:
        within = cases[evidence.is_decisive & ~is_farther].mean()
        distance = "one ply" if report.sight == 1 else f"up to {report.sight} plies"
        yield (
            f"It finds a good move {share(within)} of the time when the result is {distance} away,"
            f" and {share(cases[is_farther].mean())} when it is farther."
        )


def _weak_kind(evidence: Evidence) -> Iterator[str]:
    """A kind is weak only against a baseline on that same kind, since some kinds are harder for everyone."""
    kinds = evidence.suite.kinds
    if kinds is None or HEADLINE not in evidence.measures.cases:
        return
    own = evidence.measures.cases[HEADLINE]
    search = evidence.baselines["lookahead:2"].cases[HEADLINE]
    if not evidence.surely_beats("lookahead:2", own):
        return
    shortfalls = {}
    for kind in np.unique(kinds).tolist():
        if evidence.has_enough(evidence.is_decisive & (kinds == kind)):
            gap = Statistic.mean(np.where(kinds == kind, own - search, np.nan))
            if evidence.is_surely_below(gap, 0):
                shortfalls[kind] = gap.value
    if shortfalls:
        kind = min(shortfalls, key=shortfalls.__getitem__)
        rates = [share(float(np.nanmean(cases[kinds == kind]))) for cases in (own, search)]
        yield f"In positions of the kind '{kind}' it is below a 2-ply search: {rates[0]} against {rates[1]}."


def _value_skill(report: Report, evidence: Evidence) -> Iterator[str]:
    error = report.metrics["value_mse"].estimate
    constant = report.baselines["constant"]["value_mse"].estimate
    gap = evidence.measures.difference("value_mse", evidence.baselines["constant"])
    errors = f"MSE {error:.2f} against {constant:.2f}"
    assert gap is not None
    if error == 0:
        yield "Its values are exact."
    elif not ((evidence.true_values > 0).any() and (evidence.true_values < 0).any()):
        yield "This suite lacks either won or lost positions, so it says little about values."
    elif gap.sign < 0:
        yield f"Its values explain {share(1 - error / constant)} of the variance in the true result."
    elif gap.sign > 0:
        yield f"Its values are farther from the truth than the best constant guess ({errors})."
    else:
        yield f"Its values are within chance of the best constant guess ({errors})."


def _own_returns(report: Report, evidence: Evidence) -> Iterator[str]:
    """Chance in a game's result adds equally to both errors, so it does not sway which is the larger."""
    if "value_return_mse" not in report.metrics:
        return
    cases = evidence.measures.cases
    gap = evidence.measures.difference_of(cases["value_return_mse"] - cases["return_truth_mse"], span=4)
    assert gap is not None
    verdict = {
        1: "The first dominates: it misjudges its own games more than they stray from perfect play.",
        -1: "The second dominates: its games stray from perfect play more than it misjudges them.",
        0: "Neither dominates, beyond chance.",
    }[gap.sign]
    yield (
        f"In its games against itself, its value has an MSE of {report.metrics['value_return_mse'].estimate:.2f}"
        f" against their results, and those results have {report.metrics['return_truth_mse'].estimate:.2f} against"
        f" the truth. {verdict}"
    )


def _bias(report: Report) -> Iterator[str]:
    bias = report.metrics["value_bias"]
    if bias.low > _NOTABLE_BIAS or bias.high < -_NOTABLE_BIAS:
        yield f"Its value is {abs(bias.estimate):.2f} {'above' if bias.estimate > 0 else 'below'} the truth on average."


def _overconfidence(evidence: Evidence) -> Iterator[str]:
    value = evidence.reply.value
    assert value is not None
    is_confident = np.abs(value) >= _CONFIDENT
    if not evidence.has_enough(is_confident):
        return
    said = Statistic.mean(np.where(is_confident, np.abs(value), np.nan))
    true = Statistic.mean(np.where(is_confident, np.sign(value) * evidence.true_values, np.nan))
    excess = said - true
    if excess.value - excess.margin(stats.Z, evidence.suite.game_numbers) > _NOTABLE_OVERCONFIDENCE:
        yield f"It is overconfident: where it says {said.value:.2f} for one side, the truth averages {true.value:z.2f}."


# What a suite of proved positions covers.


def summary_of(suite: Suite) -> SuiteSummary:
    return SuiteSummary(suite.name, str(suite.games.board), len(suite), suite.digest, _coverage_of(suite))


def _coverage_of(suite: Suite) -> Coverage | None:
    """None where every position is in reach."""
    proofs = suite.proofs
    if proofs is None:
        return None
    kinds = Counter([] if suite.kinds is None else suite.kinds.tolist())
    plies = suite.games.plies
    return Coverage(
        kinds=dict(sorted(kinds.items())),
        first_ply=int(plies.min()),
        last_ply=int(plies.max()),
        candidates=proofs.candidates,
        unproved=proofs.unproved,
        nodes=proofs.nodes,
    )


def coverage_notes(suite: SuiteSummary) -> list[str]:
    """As every form of a report says it. There are none where every position is in reach."""
    coverage = suite.coverage
    if coverage is None:
        return []
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in coverage.kinds.items())
    return [
        f"Proved positions only, at plies {coverage.first_ply} to {coverage.last_ply}{f' ({kinds})' if kinds else ''}."
        f" Of {counted(coverage.candidates, 'candidate')}, {coverage.unproved:,} could not be proved within"
        f" {coverage.nodes:,} nodes each. The grade says nothing of the unproved, or the rest of the game."
    ]
