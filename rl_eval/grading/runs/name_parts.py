"""The numbers in one checkpoint's name: its seed, its counters of training, and those with no label."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

STEP = "step"
UNITS = {
    STEP: r"(?:(?:global|env|train|total|time)[-_]?)?step",
    "frame": "frame",
    "sample": "sample",
    "game": "game",
    "episode": "episode",
    "update": "update",
    "iteration": "iteration|iter|itr|it",
    "generation": "generation|gen",
    "round": "round",
    "epoch": "epoch",
    "ep": "ep",
    "checkpoint": "checkpoint|ckpt|chkpt|snapshot",
}
"""What training is counted in, the finest first, and how each is spelt."""
MAX_PATTERN_LENGTH = 200
MAX_WILDCARDS = 3

_MULTIPLIERS = {"k": 10**3, "m": 10**6}
_GAP = r"[-_=: ]?"
_WORD_START = r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
_NUMBER_START = r"(?<![a-z0-9])(?<![0-9]\.)"
_COUNT = r"(?:[0-9]{1,9}(?:\.[0-9]{1,3})?[km](?![a-z0-9])|[1-9]e\+?0?[0-9](?![0-9])|[0-9]{1,15}(?!\.?[0-9]|e-))"
_GROUPED = r"[1-9][0-9]{0,2}(?:[_,][0-9]{3}){1,4}(?![0-9])"
_SURELY_GROUPED = rf"(?=[0-9]+(?:,|(?:_[0-9]{{3}})*_0)){_GROUPED}"  # `ppo_1_500_steps` is the run `ppo_1`
_DECIMAL = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?[km]?"
_UNIT = "(?:" + "|".join(UNITS.values()) + ")"
_SETTING = (
    rf"(?:n|num|max|min|warmup|every)[-_]?{_UNIT}s?|eps(?:ilon)?|lr|bs|batch|buffer|memory|hidden|width|depth|layers?"
    "|blocks?|filters?|channels?|units|dim|size|params|data|sims|simulations|mcts|gamma|lambda|resnet"
)
_SCORE = r"(?:(?:val|valid|eval|test|train|mean|avg)[-_]?)?(?:loss|acc|accuracy|reward|return|score|elo|win[-_]?rate)"
_PARTS = re.compile(
    "|".join(
        [
            rf"{_WORD_START}(?:seed|(?P<short>s)){_GAP}(?P<seed>[0-9]{{1,15}})(?![0-9]|\.[0-9]|[km](?![a-z]))",
            rf"{_WORD_START}(?:{_SETTING}){_GAP}{_DECIMAL}",
            rf"{_WORD_START}(?P<score>{_SCORE}){_GAP}{_DECIMAL}",
            rf"{_WORD_START}{UNITS[STEP]}s?{_GAP}(?P<grouped_steps>{_GROUPED})",
            rf"{_WORD_START}(?P<unit>{_UNIT})(?P<plural>s)?{_GAP}(?P<count>{_COUNT})(?![-_]?{_UNIT}s(?!{_GAP}\w))",
            rf"{_NUMBER_START}(?P<amount>{_SURELY_GROUPED}|{_COUNT}|[0-9]{{1,9}}[km]){_GAP}(?P<of>{_UNIT})s(?![a-z])"
            rf"(?!{_GAP}{_COUNT}(?!{_GAP}{_UNIT}s))",
            rf"(?:{_NUMBER_START}|(?<=model)|(?<=net)|(?<=agent)|(?<=policy))(?P<bare>{_COUNT})(?![a-z])",
        ]
    ),
    re.IGNORECASE | re.ASCII,
)
_FIELDS = {
    "{step}": rf"(?<![0-9])(?P<step>{_SURELY_GROUPED}|{_COUNT})",
    "{seed}": r"(?<![0-9])(?P<seed>[0-9]{1,15})(?![0-9])",
    "{run}": "([^/]+)",
    "*": "([^/]*)",
}
_FIELD = re.compile(r"(\{[^{}]*\}|\*)")
_MASK = "\0"


class Span(NamedTuple):
    start: int
    end: int


class Number(NamedTuple):
    span: Span
    """With its label."""
    value: int
    digits: str
    unit: str = STEP
    is_plural: bool = False


@dataclass
class NameParts:
    """What one name holds. Each list runs from left to right."""

    seeds: list[Number]
    short_seeds: list[Number]
    """Written as `s2`, which may be something else."""
    counters: list[Number]
    unlabelled: list[Number]
    ignored: list[Span]
    """Scores such as `val_loss=0.31`, which differ within a run."""
    given_step: Number | None = None


class NamePattern:
    """A user's account of the names, such as `run{seed}/model_{step}`. Raises InputError if it cannot be read."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or len(text) > MAX_PATTERN_LENGTH:
            raise InputError(f"a name pattern is text of up to {MAX_PATTERN_LENGTH} characters, such as 'net_{{step}}'")
        pieces = _FIELD.split(text)
        self.text = text
        self._fields = pieces[1::2]
        self._check_fields()
        self._regex = re.compile("".join(_FIELDS.get(piece) or re.escape(piece) for piece in pieces), re.IGNORECASE)

    def _check_fields(self) -> None:
        fields = self._fields
        what = f"the name pattern {quoted(self.text)}"
        if not fields or not set(fields) <= set(_FIELDS):
            raise InputError(f"{what} must be made of text and the fields {', '.join(_FIELDS)}")
        if fields.count("{step}") > 1 or fields.count("{seed}") > 1:
            raise InputError(f"{what} may have {{step}} and {{seed}} only once")
        if fields.count("*") + fields.count("{run}") > MAX_WILDCARDS:
            raise InputError(f"{what} has more than {MAX_WILDCARDS} of * and {{run}}")

    def fields_in(self, name: str) -> list[tuple[str, Span]]:
        """Where each field is in its last match. Empty if it does not match."""
        matches = list(self._regex.finditer(name))
        if not matches:
            return []
        return [(field, Span(*matches[-1].span(group))) for group, field in enumerate(self._fields, 1)]


def read_parts(stem: str, fields: list[tuple[str, Span]]) -> NameParts:
    """The `fields` of a pattern are taken as they are, and the rest is read by its labels.

    >>> parts = read_parts("ppo_seed1_50k_steps", [])
    >>> parts.seeds[0].value, parts.counters[0].value
    (1, 50000)
    """
    parts = NameParts([], [], [], [], [])
    unread = stem
    for _, (start, end) in fields:
        unread = unread[:start] + _MASK * len(stem[start:end]) + unread[end:]
    for match in _PARTS.finditer(unread):
        _add_part(parts, match)
    for field, span in fields:
        _add_field(parts, field, span, stem[span.start : span.end])
    return parts


def _add_part(parts: NameParts, match: re.Match[str]) -> None:
    span = Span(*match.span())
    if match["seed"]:
        seeds = parts.short_seeds if match["short"] else parts.seeds
        seeds.append(_number(span, match["seed"]))
    elif match["score"]:
        parts.ignored.append(span)
    elif match["grouped_steps"]:
        parts.counters.append(_number(span, match["grouped_steps"]))
    elif match["count"]:
        parts.counters.append(_number(span, match["count"], _unit_spelt(match["unit"]), bool(match["plural"])))
    elif match["amount"]:
        parts.counters.append(_number(span, match["amount"], _unit_spelt(match["of"]), is_plural=True))
    elif match["bare"]:
        parts.unlabelled.append(_number(span, match["bare"]))


def _add_field(parts: NameParts, field: str, span: Span, text: str) -> None:
    if field == "{step}":
        parts.given_step = _number(span, text)
    elif field == "{seed}":
        parts.seeds = [_number(span, text)]
    elif field == "*":
        parts.ignored.append(span)


def _number(span: Span, digits: str, unit: str = STEP, is_plural: bool = False) -> Number:
    multiplier = _MULTIPLIERS.get(digits[-1].lower())
    value = Decimal(digits[:-1]) * multiplier if multiplier else Decimal(digits.replace(",", ""))
    return Number(span, int(value), digits, unit, is_plural)


def _unit_spelt(word: str) -> str:
    return next(unit for unit, spelling in UNITS.items() if re.fullmatch(spelling, word, re.IGNORECASE))
