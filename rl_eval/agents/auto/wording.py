"""A wiring as the options that would pin it, and what a search found in words."""

from c4oracle.rl_eval.agents.auto.trials import Trial
from c4oracle.rl_eval.agents.wiring import Wiring


def options_of(wiring: Wiring, unlike: Wiring) -> str:
    """The command-line options for what differs.

    >>> options_of(Wiring.of({"encoding": "planes", "value_range": "0,1"}), unlike=Wiring())
    '--encoding planes --value-range 0,1'
    """
    spellings = {
        "encoding": f"--encoding {wiring.encoding}",
        "single": "--single",
        "mask": f"--mask {wiring.mask}",
        "output": f"--output {','.join(wiring.output or ())}",
        "value_range": "--value-range {:g},{:g}".format(*wiring.value_range),
        "value_side": f"--value-side {wiring.value_side}",
        "clip": "--clip",
    }
    return " ".join(text for name, text in spellings.items() if getattr(wiring, name) != getattr(unlike, name))


def figures_of(trial: Trial) -> str:
    figures = []
    if trial.good_move_rate is not None:
        figures.append(f"{trial.good_move_rate:.0%} good moves")
    if trial.correlation is not None:
        figures.append(f"a value correlation of {trial.correlation:z.2f}")
    return " and ".join(figures)
