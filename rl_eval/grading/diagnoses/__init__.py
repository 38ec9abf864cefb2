"""Tests for the ways in which an agent can be broken, rather than merely weak. See docs/grading.md.

Each returns a sentence with what it measured, or None.
"""

from collections.abc import Callable

from c4oracle.rl_eval.grading.diagnoses.blind import blind_value, ignores_input
from c4oracle.rl_eval.grading.diagnoses.symmetry import asymmetric
from c4oracle.rl_eval.grading.diagnoses.training_bugs import blind_spot, draw_value, plays_to_lose
from c4oracle.rl_eval.grading.diagnoses.value_scale import value_scale
from c4oracle.rl_eval.grading.diagnoses.weak_moves import illegal_moves, weak_seat, weak_when_losing
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.report import Diagnosis, WiringWarning

_GRAVEST_FIRST: dict[str, Callable[[Evidence], str | None]] = {
    "blind_spot": blind_spot,
    "draw_value": draw_value,
    "weak_seat": weak_seat,
    "weak_when_losing": weak_when_losing,
    "illegal_moves": illegal_moves,
    "asymmetric": asymmetric,
    "blind_value": blind_value,
    "value_scale": value_scale,
}
ABOUT_VALUES_ONLY = ("blind_value", "value_scale", "draw_value")
_EXPLAINED_BY = {"asymmetric": "blind_spot", "value_scale": "draw_value", "weak_seat": "draw_value"}


def diagnose(evidence: Evidence, warnings: list[WiringWarning]) -> list[Diagnosis]:
    """The gravest first. An agent that is blind, miswired or out to lose fails other tests, so they are not run."""
    blindness = ignores_input(evidence)
    gravest = [Diagnosis("miswired", f"Check the wiring. {warning.message}") for warning in warnings]
    if blindness:
        gravest.append(_diagnosis("ignores_input", blindness, evidence))
    elif losing := plays_to_lose(evidence):
        or_wiring = " So may the wrong wiring that is named next, and play cannot tell them apart." if warnings else ""
        gravest.insert(0, _diagnosis("plays_to_lose", losing + or_wiring, evidence))
    if gravest:
        return gravest
    texts = {code: test(evidence) for code, test in _GRAVEST_FIRST.items()}
    return [
        _diagnosis(code, text, evidence)
        for code, text in texts.items()
        if text and not texts.get(_EXPLAINED_BY.get(code, ""))
    ]


def _diagnosis(code: str, text: str, evidence: Evidence) -> Diagnosis:
    """It says so if it is from a sample, since it is often shown without the report's notes."""
    if evidence.whole is None or code == "illegal_moves" or evidence.all_positions in text:
        return Diagnosis(code, text)
    return Diagnosis(code, f"{text} That is in a sample of {len(evidence.suite):,} positions.")
