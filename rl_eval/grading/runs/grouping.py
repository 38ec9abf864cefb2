"""Which agents are steps of one training run, and which runs are seeds of one configuration. See docs/grading.md."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from c4oracle.rl_eval.agents.builtin_names import is_built_in
from c4oracle.rl_eval.agents.external import engine
from c4oracle.rl_eval.agents.models.formats import MODEL_SUFFIXES
from c4oracle.rl_eval.agents.names import split_settings
from c4oracle.rl_eval.core.agent import Training
from c4oracle.rl_eval.grading.runs.name_parts import STEP, NamePattern, Span, read_parts
from c4oracle.rl_eval.grading.runs.name_steps import Name, find_steps, without
from c4oracle.solver import InputError
from c4oracle.solver.common.tables import FORMATS
from c4oracle.solver.common.text import quoted

UNNAMED = "run"
_OWN_UNIT = "game"
_SUFFIXES = "|".join(suffix.removeprefix(".") for suffix in (*MODEL_SUFFIXES, *FORMATS, "npy", "gz", "zst"))
_EXTENSION = re.compile(rf"(\.({_SUFFIXES})){{1,2}}$", re.IGNORECASE)
_REPEAT_NUMBER = re.compile(r"(?:(?<=run)|(?<=trial)|(?<=rep)|(?<![a-z0-9.=]))[0-9]+(?![0-9a-z.])", re.IGNORECASE)
_ANY_NUMBER = re.compile(r"[0-9][0-9.]*")
_LONGEST_NAME_READ = 1000
_HOW_TO_SAY = "Say what the numbers are with --name-pattern (name_pattern= in Python), as in"


@dataclass(frozen=True)
class Place:
    """Where an agent stands among training runs."""

    group: str
    """The configuration. Runs share it only if they differ by their seeds alone."""
    run: str
    seed: int | None = None
    step: int | None = None
    """None for an agent that is on no curve."""
    unit: str | None = None
    """What `step` counts, such as `step`, `epoch` or `game`."""


@dataclass(frozen=True)
class Runs:
    """A place for each agent, and what was unclear in their names."""

    places: list[Place]
    notes: list[str] = field(default_factory=list)

    def sequences(self) -> list[list[int]]:
        """For each run with steps, the indices of its agents, by step."""
        runs = _indices_by(self.places, lambda place: None if place.step is None else (place.run, place.unit))
        return [sorted(run, key=lambda index: self.places[index].step or 0) for run in runs]

    def successive_pairs(self) -> list[tuple[int, int]]:
        """The index of each checkpoint, and that of the one before it in its own run."""
        return [(later, earlier) for run in self.sequences() for earlier, later in itertools.pairwise(run)]


class _Agent(NamedTuple):
    text: str
    name: Name
    extension: str
    settings: str
    training: Training | None


def find_runs(names: Sequence[str], trainings: Sequence[Training | None], pattern: NamePattern | None = None) -> Runs:
    """Read the agents' names, and what c4oracle's own checkpoints say of their training.

    >>> find_runs(["ppo_seed1_50000_steps.zip"], [None]).places
    [Place(group='ppo', run='ppo_seed1', seed=1, step=50000, unit='step')]
    """
    agents = _read_names(names, trainings, pattern)
    find_steps([agent.name for agent in agents if not agent.training])
    places = [_own_place(agent) if agent.training else _named_place(agent) for agent in agents]
    places = _pooled_by_training(_one_seed_a_run(places), agents)
    places = _told_apart(places, _differing_facts(agents))
    places = _told_apart(places, [place.unit or "" for place in places])
    places = _told_apart(places, [agent.extension for agent in agents])
    places, clashes = _without_clashes(places, agents)
    places = _pooled_only_by_seed(places)
    return Runs(places, [*clashes, *_doubts(places, agents, is_explained=pattern is not None)])


def given_runs(found: Runs, runs: Sequence[str] | None, steps: Sequence[int | None] | None) -> Runs:
    """With the user's own `runs` or `steps` in place of those found. A run's name is read for its seed."""
    places = found.places
    if runs is not None:
        names = [Name(run, read_parts(run, [])) for run in runs]
        places = [
            replace(place, group=name.group or UNNAMED, run=name.stem, seed=name.seed.value if name.seed else None)
            for place, name in zip(places, names, strict=True)
        ]
    if steps is not None:
        places = [
            replace(place, step=step, unit=None if step is None else STEP)
            for place, step in zip(places, steps, strict=True)
        ]
    for repeats in _indices_by(places, lambda place: None if place.step is None else (place.run, place.step)):
        if len(repeats) > 1:
            place = places[repeats[0]]
            raise InputError(f"the run {quoted(place.run)} has step {place.step:,} twice; tell runs apart with runs=")
    given = Runs(_pooled_only_by_seed(places))
    if runs is None and not given.successive_pairs() and len({place.step for place in places}) > 1:
        return replace(given, notes=["The names differ, so no curve joins them. If they are one run, give runs=."])
    return given if steps is not None or given.sequences() else replace(given, notes=found.notes)


def fitting_pattern(text: str | None, names: Sequence[str]) -> NamePattern | None:
    """Raises InputError if it cannot be read, or fits none of the names."""
    if text is None:
        return None
    pattern = NamePattern(text)
    if not any(pattern.fields_in(_path_in(name)) for name in names):
        raise InputError(f"the name pattern {quoted(text)} fits no agent's name, such as {quoted(names[0])}")
    return pattern


def _indices_by(places: Sequence[Place], key: Callable[[Place], Hashable]) -> list[list[int]]:
    """The indices that share each key. Those whose key is None are left out."""
    indices = defaultdict(list)
    for index, place in enumerate(places):
        indices[key(place)].append(index)
    return [found for shared, found in indices.items() if shared is not None]


def _path_in(name: str) -> str:
    source, _ = split_settings(name)
    return source.replace(os.sep, "/").removeprefix("./")[-_LONGEST_NAME_READ:]


def _settings_in(name: str) -> str:
    return name.removeprefix(split_settings(name)[0])


def _may_be_a_checkpoint(name: str) -> bool:
    source, _ = split_settings(name)
    return not is_built_in(source) and not source.startswith(engine.PREFIX)


def _read_names(
    names: Sequence[str], trainings: Sequence[Training | None], pattern: NamePattern | None
) -> list[_Agent]:
    paths = [_path_in(name) for name in names]
    fields = [pattern.fields_in(path) if pattern else [] for path in paths]
    shared = _shared_folders(paths, fields)
    has_mixed_settings = len({_settings_in(name) for name in names if _may_be_a_checkpoint(name)}) != 1
    agents = []
    for text, path, spans, training in zip(names, paths, fields, trainings, strict=True):
        cut = shared if "/" in path else 0
        stem = _EXTENSION.sub("", path[cut:])
        within_stem = [(key, Span(start - cut, min(end - cut, len(stem)))) for key, (start, end) in spans]
        parts = read_parts(stem, within_stem) if _may_be_a_checkpoint(text) else read_parts("", [])
        settings = _settings_in(text) if has_mixed_settings or not _may_be_a_checkpoint(text) else ""
        agents.append(_Agent(text, Name(stem, parts), path[cut + len(stem) :], settings, training))
    return agents


def _shared_folders(paths: list[str], fields: list[list[tuple[str, Span]]]) -> int:
    """The length of the folders that all paths start with, short of the last of them and of any pattern's field."""
    prefix = os.path.commonprefix([path for path in paths if "/" in path])  # noqa: RUF071
    first_field = min((span.start for spans in fields for _, span in spans), default=len(prefix))
    last_folder = prefix.rfind("/", 0, prefix.rfind("/") if "/" in prefix else 0) + 1
    return min(last_folder, prefix.rfind("/", 0, first_field) + 1)


def _named_place(agent: _Agent) -> Place:
    name = agent.name
    return Place(
        group=(name.group or UNNAMED) + agent.settings,
        run=(name.run or UNNAMED) + agent.settings,
        seed=name.seed.value if name.seed else None,
        step=name.step.value if name.step else None,
        unit=name.step.unit if name.step else None,
    )


def _own_place(agent: _Agent) -> Place:
    """A checkpoint of c4oracle's own has its seed and its games in it, and its folder is its run."""
    training = agent.training
    assert training is not None
    seed = training["seed"]
    folder = agent.name.stem.rpartition("/")[0]
    parts = read_parts(folder, [])
    seed_spans = [each.span for each in [*parts.seeds, *parts.short_seeds, *parts.unlabelled] if each.value == seed]
    group = without(folder, seed_spans) or training["learner"]
    run = folder or f"{training['learner']} seed {seed}"
    return Place(group + agent.settings, run + agent.settings, seed, training["games"], _OWN_UNIT)


def _one_seed_a_run(places: list[Place]) -> list[Place]:
    """Own checkpoints of several seeds may have been copied into one folder."""
    seeds = defaultdict(set)
    for place in places:
        if place.seed is not None:
            seeds[place.run].add(place.seed)
    return [
        replace(place, run=f"{place.run} seed {place.seed}") if len(seeds[place.run]) > 1 else place for place in places
    ]


def _facts(agent: _Agent) -> dict[str, Any]:
    """What a checkpoint says of how it was trained, but for its seed."""
    training: dict[str, Any] = dict(agent.training or {})
    return {"learner": training["learner"], **training.get("settings", {})} if training else {}


def _pooled_by_training(places: list[Place], agents: list[_Agent]) -> list[Place]:
    """Own runs that were trained alike, each with its own seed, are one group whatever their folders are called.

    That is known only of checkpoints that list their settings.
    """
    places = list(places)
    alike = defaultdict(list)
    for index, agent in enumerate(agents):
        if "settings" in (agent.training or {}):
            alike[repr(_facts(agent)), agent.settings].append(index)
    for (_, settings), indices in alike.items():
        seeds = {places[index].run: places[index].seed for index in indices}
        if len(set(seeds.values())) == len(seeds) and len({places[index].group for index in indices}) > 1:
            for index in indices:
                places[index] = replace(places[index], group=_facts(agents[index])["learner"] + settings)
    return places


def _differing_facts(agents: list[_Agent]) -> list[str]:
    """For each agent, its learner, and those of its settings that are not the same in all that learner's runs."""
    facts = [_facts(agent) for agent in agents]
    values = defaultdict(set)
    for own in facts:
        for key, value in own.items():
            values[own["learner"], key].add(repr(value))

    def described(own: dict[str, Any]) -> str:
        differing = [f"{key}={value}" for key, value in own.items() if len(values[own["learner"], key]) > 1]
        return ", ".join(differing) or own.get("learner", "")

    return list(map(described, facts))


def _told_apart(places: list[Place], traits: list[str]) -> list[Place]:
    """Where the agents of one group differ in a trait, it joins their labels."""
    places = list(places)
    for group in _indices_by(places, lambda place: (place.group, place.step is None)):
        if len({traits[index] for index in group}) > 1:
            for index in group:
                place = places[index]
                mark = f" ({traits[index]})" if traits[index] else ""
                places[index] = replace(place, group=place.group + mark, run=place.run + mark)
    return places


def _without_clashes(places: list[Place], agents: list[_Agent]) -> tuple[list[Place], list[str]]:
    """Checkpoints are no one run if a step comes twice, or if their other counters go back as the step goes on."""
    places = list(places)
    notes = []
    for run in Runs(places).sequences():
        for earlier, later in itertools.pairwise(run):
            if not _can_follow(places[later], agents[later], places[earlier], agents[earlier]):
                pair = f"{agents[earlier].text} and {agents[later].text}"
                notes.append(f"{pair} cannot both be steps of one run, so {places[run[0]].run} has no curve.")
                for index in run:
                    places[index] = Place(agents[index].text, agents[index].text)
                break
    return places, notes


def _can_follow(place: Place, agent: _Agent, earlier_place: Place, earlier: _Agent) -> bool:
    counters = zip(agent.name.other_counters, earlier.name.other_counters, strict=False)
    goes_back = any(counter.value < before.value for counter, before in counters)
    return place.step != earlier_place.step and place.seed == earlier_place.seed and not goes_back


def _pooled_only_by_seed(places: list[Place]) -> list[Place]:
    """A run with no seed, or with another's, leaves its group."""
    places = list(places)
    for group in _indices_by(places, lambda place: (place.group, place.unit)):
        seeds = {places[index].run: places[index].seed for index in group}
        known = [seed for seed in seeds.values() if seed is not None]
        has_repeats = len(set(known)) < len(known)
        for index in group:
            place = places[index]
            if place.seed is None and known:
                places[index] = replace(place, group=f"{place.run} (no seed)")
            elif has_repeats:
                places[index] = replace(place, group=place.run)
    return places


def _doubts(places: list[Place], agents: list[_Agent], is_explained: bool) -> Iterator[str]:
    guessed = [agent for agent in agents if agent.name.is_guessed]
    unclear = [agent.text for agent in agents if agent.name.is_unclear]
    if guessed and guessed[0].name.step:
        yield (
            f"The {guessed[0].name.step.digits} in {guessed[0].text} has no label, and was read as its step."
            f" {_HOW_TO_SAY} 'net_{{step}}', 'net_{{seed}}' or 'net_{{run}}'."
        )
    if unclear:
        yield (
            f"The numbers in {unclear[0]} and {unclear[-1]} may be steps, seeds or settings, so no curve joins them."
            f" {_HOW_TO_SAY} 'net_{{step}}' or 'net_{{seed}}'."
        )
    if not is_explained:
        yield from _lookalikes(places)


def _lookalikes(places: list[Place]) -> Iterator[str]:
    """The first groups with steps whose names differ only by numbers with no label, such as a date.

    Where no run has two steps, any number may be what parts them.
    """
    stepped = [place for place in places if place.step is not None]
    is_scattered = not Runs(places).successive_pairs() and len({place.step for place in stepped}) > 1
    number = _ANY_NUMBER if is_scattered else _REPEAT_NUMBER
    for alike in _indices_by(stepped, lambda place: number.sub("#", place.group)):
        groups = list(dict.fromkeys(stepped[index].group for index in alike))
        if len(groups) > 1:
            yield (
                f"{groups[0]} and {groups[1]} differ by a number that may be a seed, a date or a setting, so they are"
                f" kept apart. {_HOW_TO_SAY} 'run_{{seed}}/' or 'step_{{step}}_*'."
            )
            return
