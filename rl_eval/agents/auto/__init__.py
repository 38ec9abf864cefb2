"""Finding how a network is wired, by trying it on labelled positions. See docs/wiring.md."""

from c4oracle.rl_eval.agents.auto.finding import with_found_wiring

__all__ = ["with_found_wiring"]
