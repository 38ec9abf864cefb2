"""Which number in each checkpoint's name is its step. That takes the names together: a step is what varies."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from c4oracle.rl_eval.grading.runs.name_parts import UNITS, NameParts, Number, Span

_CHOSEN_MODEL = re.compile(r"(?<![a-z])(best|final|last|latest)(?![a-z])", re.IGNORECASE)
_LARGEST_SHORT_SEED = 9999
_LEAST_LIKELY_STEPS = 1000
_LEAST_STRIDE = 10
_LEAST_PADDED_DIGITS = 3
_ROUND = 100
_DATE_OR_TIME = re.compile(r"20[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])[0-9]*|1[5-9][0-9]{8}")
_SEPARATORS = "-_=:,. "


@dataclass
class Name:
    """A name without its extension, and what was made of it."""

    stem: str
    parts: NameParts
    step: Number | None = None
    other_counters: list[Number] = field(default_factory=list)
    """Those that advance with the step, as an epoch does."""
    is_guessed: bool = False
    """Its step has no label."""
    is_unclear: bool = False
    """It has a number that may be a step, and may be a seed or a setting."""

    @property
    def seed(self) -> Number | None:
        """With no step beside it, `s5000` may be a step itself."""
        largest = _LARGEST_SHORT_SEED if self.step else _ROUND - 1
        short_seeds = [seed for seed in self.parts.short_seeds if seed.value <= largest]
        seeds = self.parts.seeds or short_seeds
        return seeds[-1] if seeds else None

    @property
    def run(self) -> str:
        return without(self.stem, self._spans_within_run)

    @property
    def group(self) -> str:
        seed = self.seed
        seeds = [each for each in [*self.parts.seeds, *self.parts.short_seeds] if seed and each.value == seed.value]
        return without(self.stem, [*self._spans_within_run, *_spans(seeds)])

    @property
    def _spans_within_run(self) -> list[Span]:
        if self.step is None:
            return []
        return [self.step.span, *_spans(self.other_counters), *self.parts.ignored]


def without(stem: str, spans: Iterable[Span]) -> str:
    """The name with these parts cut out, and no stray separator left.

    >>> without("runs/seed0/ppo_step_5_small", [Span(5, 10), Span(15, 21)])
    'runs/ppo_small'
    """
    pieces = []
    place = 0
    for start, end in sorted(spans):
        pieces.append(stem[place:start])
        place = max(place, end)
    text = stem[place:]
    for piece in reversed(pieces):
        starts_a_part = not piece or piece.endswith("/")
        text = piece + text.lstrip(_SEPARATORS) if starts_a_part else piece.rstrip(_SEPARATORS) + text
    return re.sub("/+", "/", text).rstrip("/").removeprefix("" if stem.startswith("/") else "/")


def find_steps(names: Sequence[Name]) -> None:
    """Set the step of each name that shows one."""
    families = defaultdict(list)
    for name in names:
        if name.parts.given_step:
            name.step = name.parts.given_step
            name.other_counters = [each for each in _counters(name) if not each.is_plural]
        else:
            families[_family_of(name)].append(name)
    for family in families.values():
        if _counters(family[0]):
            _choose_counter(family)
        else:
            _choose_unlabelled(family)
    _mark_unclear([name for name in names if name.step is None and _unlabelled(name)])
    _join_chosen_models([name for name in names if name.step])


def _join_chosen_models(names: list[Name]) -> None:
    """`step_400_final` is part of the run of `step_300`, unless that has a step 400 of its own."""
    steps_by_run = defaultdict(set)
    for name in names:
        assert name.step
        steps_by_run[name.run].add(name.step.value)
    for name in names:
        assert name.step
        tag = _CHOSEN_MODEL.search(name.stem, name.stem.rfind("/") + 1)
        if not tag:
            continue
        name.parts.ignored.append(Span(*tag.span()))
        steps = steps_by_run.get(name.run)
        if steps and name.step.value not in steps:
            steps.add(name.step.value)
        else:
            name.parts.ignored.pop()


def _mark_unclear(names: list[Name]) -> None:
    """Those that differ in an unlabelled number, and in nothing but numbers."""
    alike = defaultdict(list)
    for name in names:
        alike[re.sub("[0-9]+", "#", name.stem)].append(name)
    for similar in alike.values():
        if len({tuple(number.value for number in _unlabelled(name)) for name in similar}) > 1:
            for name in similar:
                name.is_unclear = True


def _spans(numbers: Iterable[Number]) -> list[Span]:
    return [number.span for number in numbers]


def _family_of(name: Name) -> tuple[object, ...]:
    """Equal for names that differ only in their seeds, their scores, and the numbers that may be steps."""
    parts = name.parts
    candidates = _counters(name) or _unlabelled(name)
    spans = [*_spans([*parts.seeds, *parts.short_seeds, *candidates]), *parts.ignored]
    return without(name.stem, spans), bool(_counters(name)), *(number.unit for number in candidates)


def _deepest(name: Name, numbers: list[Number]) -> list[Number]:
    """Those in the last part of the path that has any number. A folder does not say when `best.pt` was saved."""

    def depth(number: Number) -> int:
        return name.stem.count("/", 0, number.span.start)

    deepest = max(map(depth, [*name.parts.counters, *name.parts.unlabelled]), default=0)
    file = name.stem.rpartition("/")[2]
    if deepest == name.stem.count("/"):
        return [number for number in numbers if depth(number) == deepest]
    if _CHOSEN_MODEL.search(file) or name.parts.given_step:
        return []
    return [number for number in numbers if depth(number) == deepest and not number.is_plural]


def _counters(name: Name) -> list[Number]:
    return _deepest(name, name.parts.counters)


def _unlabelled(name: Name) -> list[Number]:
    return _deepest(name, name.parts.unlabelled)


def _varies(numbers: Iterable[Number]) -> bool:
    return len({number.value for number in numbers}) > 1


def _choose_counter(family: list[Name]) -> None:
    """The finest counter that varies."""
    columns = list(zip(*map(_counters, family), strict=True))
    steps = min(columns, key=lambda column: (not _varies(column), list(UNITS).index(column[0].unit)))
    others = [column for column in columns if column is not steps and not _is_a_setting(column, steps)]
    for row, name in enumerate(family):
        name.step = steps[row]
        name.other_counters = [column[row] for column in others]


def _is_a_setting(counts: Sequence[Number], steps: Sequence[Number]) -> bool:
    """A plural, such as `epochs4`, is one unless it changes with every step."""
    values = {count.value for count in counts}
    pairs = {(count.value, step.value) for count, step in zip(counts, steps, strict=True)}
    keeps_pace = len(pairs) == len(values) == len({step.value for step in steps}) > 2
    return counts[0].is_plural and not keeps_pace


def _choose_unlabelled(family: list[Name]) -> None:
    columns = list(zip(*map(_unlabelled, family), strict=True))
    varying = [column for column in columns if _varies(column)]
    likely = [column for column in varying or columns if _looks_like_steps(column)]
    if not likely and len(varying) == 1 and _counts_within_seeds(family, varying[0]):
        likely = varying
    if len(likely) == 1:
        for name, step in zip(family, likely[0], strict=True):
            name.step = step
            name.is_guessed = not any(map(_has_multiplier, likely[0]))
        return
    has_unread_seed = _varies(seed for name in family for seed in name.parts.short_seeds if name.seed is None)
    for name in family:
        name.is_unclear = bool(varying) or has_unread_seed


def _has_multiplier(number: Number) -> bool:
    return number.digits[-1].isalpha()


def _is_a_date(numbers: Sequence[Number]) -> bool:
    return all(_DATE_OR_TIME.fullmatch(number.digits) for number in numbers)


def _looks_like_steps(numbers: Sequence[Number]) -> bool:
    """`10k`, `000500`, or large numbers that are round or evenly spaced. Seeds and sizes seldom are."""
    if any(map(_has_multiplier, numbers)):
        return True
    values = sorted({number.value for number in numbers})
    if len(values) < 2 or _is_a_date(numbers):
        return False
    if any(len(number.digits) >= _LEAST_PADDED_DIGITS and number.digits.startswith("0") for number in numbers):
        return True
    strides = set(_strides(values))
    is_even = len(values) > 2 and len(strides) == 1 and min(strides) >= _LEAST_STRIDE
    is_round = all(value % _ROUND == 0 for value in values)
    return values[-1] >= _LEAST_LIKELY_STEPS and (is_round or is_even)


def _strides(values: list[int]) -> Iterator[int]:
    return (later - earlier for earlier, later in itertools.pairwise(values))


def _counts_within_seeds(family: list[Name], numbers: Sequence[Number]) -> bool:
    """Where the seed is named, a number that is round or goes up evenly within one is no seed, and is unlike a size."""
    values_by_seed: dict[int, set[int]] = defaultdict(set)
    for name, number in zip(family, numbers, strict=True):
        if name.seed:
            values_by_seed[name.seed.value].add(number.value)
    longest = max(map(sorted, values_by_seed.values()), key=len) if values_by_seed else []
    is_even = len(longest) > 2 and len(set(_strides(longest))) == 1
    is_round = len(longest) > 1 and all(value % _ROUND == 0 for value in longest)
    return (is_even or is_round) and not _is_a_date(numbers)
