"""Figures and names in sentences."""

from c4oracle.rl_eval.agents.names import split_settings
from c4oracle.rl_eval.agents.settings import PLAYING_SETTINGS


def share(rate: float, digits: int = 0) -> str:
    """A percentage, with more digits where rounding would make it look like never or always.

    >>> share(0.674), share(0.9996, 1), share(0.002)
    ('67%', '99.96%', '0.2%')
    """
    while 1e-9 < rate < 1 - 1e-9 and round(100 * rate, digits) in (0, 100):
        digits += 1
    return f"{rate:.{digits}%}"


def short_names(names: list[str]) -> list[str]:
    """Agents' names without their folders and wiring, as far as that still tells them apart.

    An option that changes how an agent plays makes it another agent, so it stays.

    >>> short_names(["runs/a.onnx+encoding=planes", "runs/b.onnx+clip=true+guard=2"])
    ['a.onnx', 'b.onnx+guard=2']
    """
    sources = [split_settings(name)[0] for name in names]
    files = [source.rpartition("/")[2] for source in sources]
    stems = files if len(set(files)) == len(set(sources)) else sources
    short = [stem + _options_of_play(name) for name, stem in zip(names, stems, strict=True)]
    in_full = [stem + name.removeprefix(source) for name, source, stem in zip(names, sources, stems, strict=True)]
    return [full if short.count(name) > 1 else name for name, full in zip(short, in_full, strict=True)]


def _options_of_play(name: str) -> str:
    _, settings = split_settings(name)
    return "".join(f"+{option}={value}" for option, value in settings.items() if option in PLAYING_SETTINGS)
