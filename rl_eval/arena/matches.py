"""A match between two agents."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents.loading import AgentLike, board_of, load_agent
from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.core.playing import Played, play_out, random_games
from c4oracle.rl_eval.data.labelling import label_games
from c4oracle.rl_eval.grading.report import Document
from c4oracle.rl_eval.render.grades import table
from c4oracle.solver import Board, Solver
from c4oracle.solver.common.checks import number, one_of
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, portion
from c4oracle.solver.common.tables import Kinds, note_kinds, open_writer, output_format
from c4oracle.solver.common.text import printable

FORMAT = 1
MAX_GAMES = 1_000_000
SEATS = ("a", "b", "alternate")
_GAMES_AT_ONCE = 4096


def percent(found: dict[str, Any] | None) -> str:
    return "-" if found is None else f"{found['estimate']:.1%} ({found['low']:.1%} to {found['high']:.1%})"


def plain(found: Estimate | None) -> dict[str, Any] | None:
    return found.to_dict() if found else None


class Match(Document):
    """`wins`, `draws` and `losses` are for A. `data["records"]` lists the games."""

    @property
    def wins(self) -> int:
        return int(self.data["wins"])

    @property
    def draws(self) -> int:
        return int(self.data["draws"])

    @property
    def losses(self) -> int:
        return int(self.data["losses"])

    def save_games(self, path: PathLike) -> None:
        """As a table that `review` reads."""
        records, kinds = self.data["records"], Kinds()
        columns = {name: [record[name] for record in records] for name in records[0]}
        note_kinds(kinds, columns)
        with open_writer(path, output_format(path), kinds) as write:
            write(columns)

    def __str__(self) -> str:
        data, sides = self.data, [self.data["sides"][side] for side in "ab"]
        rows = [
            ["", *(printable(data[side]) for side in "ab")],
            ["wins", *(percent(data["rates"][key]) for key in ("wins", "losses"))],
            ["draws", *[percent(data["rates"]["draws"])] * 2],
            ["won-drawn-lost moving first", *("-".join(map(str, side["first"].values())) for side in sides)],
            ["forfeits", *(f"{side['forfeits']:,}" for side in sides)],
        ]
        if data["analysed"]:
            plies = [side["first_blunder_ply"] for side in sides]
            rows += [
                ["won starts kept", *(percent(side["won_starts_kept"]) for side in sides)],
                ["drawn starts kept", *(percent(side["drawn_starts_kept"]) for side in sides)],
                ["games with a blunder", *(f"{ply['n']:,}" if ply else "0" for ply in plies)],
                ["mean ply of the first", *(f"{ply['estimate']:.1f}" if ply else "-" for ply in plies)],
            ]
        title = f"{data['a']} against {data['b']}: {self.wins:,} won, {self.draws:,} drawn, {self.losses:,} lost."
        lines = [
            printable(title),
            f"Score {percent(data['score'])}; games last {data['length']['estimate']:.1f} plies.",
        ]
        if 2 * data["distinct_games"] <= data["games"]:
            lines.append(
                f"Only {data['distinct_games']:,} games differ, so the intervals are too narrow: add --openings 4."
            )
        return "\n".join([*lines, "", *table(rows)])


def play_games(
    a: Agent, b: Agent, a_first: NDArray[Any], openings: int, rng: np.random.Generator, progress: Progress | None = None
) -> Played:
    """Games 2k and 2k + 1 share an opening, if A changes seats between them."""
    board: Board = a.board
    paired = 2 if len(a_first) > 1 and a_first[0] != a_first[1] else 1
    starts = random_games(board, np.full(-(-len(a_first) // paired), openings), rng)[np.arange(len(a_first)) // paired]
    seats, parts = np.where(a_first[:, None], [0, 1], [1, 0]), []
    for start in range(0, len(seats), _GAMES_AT_ONCE):
        rows = slice(start, start + _GAMES_AT_ONCE)
        report = portion(progress, "playing", start, len(seats[rows]), len(seats))
        parts.append(play_out(starts[rows], [a, b], seats[rows], rng, progress=report))
    return Played(Games.join(board, [part.games for part in parts]), np.concatenate([part.forfeited for part in parts]))


def results_of(played: Played, a_first: NDArray[Any]) -> NDArray[Any]:
    """+1, 0 or -1 for A."""
    return np.array([0, 1, -1])[played.winners] * np.where(a_first, 1, -1)  # type: ignore[no-any-return]


def match(
    a: AgentLike,
    b: AgentLike,
    games: int = 100,
    *,
    first: str = "alternate",
    openings: int = 0,
    seed: int = 0,
    analyse: bool = True,
    oracle: Solver | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Match:
    """Play A against B. An illegal move forfeits the game.

    `first` is "a", "b" or "alternate". With `openings`, games start after that many random plies,
    and alternating games share an opening. `analyse` finds the true value of every position played.
    The other keywords are agent settings, as in `load_agent`.
    """
    oracle = oracle or Oracle(board=board_of([a, b]))
    games, first = int(number("number of games", games, 1, MAX_GAMES, True)), one_of("first player", first, SEATS)
    openings = int(number("length of the openings", openings, 0, oracle.board.cells // 2, True))
    agents = [load_agent(agent, oracle, **settings) for agent in (a, b)]
    a_first = np.arange(games) % 2 == 0 if first == "alternate" else np.full(games, first == "a")
    played = play_games(agents[0], agents[1], a_first, openings, np.random.default_rng(seed), progress)
    results, names, texts = results_of(played, a_first), [agent.name for agent in agents], played.games.moves()
    outcomes = {"wins": results == 1, "draws": results == 0, "losses": results == -1}
    records = [
        {
            "moves": moves,
            "first": names[not leads],
            "second": names[leads],
            "winner": winner or None,
            "forfeit": forfeit,
        }
        for moves, leads, winner, forfeit in zip(
            texts, a_first.tolist(), played.winners.tolist(), played.forfeited.tolist(), strict=True
        )
    ]
    sides: dict[str, Any] = {}
    for side, own, leads in (("a", results, a_first), ("b", -results, ~a_first)):
        as_first = {key: int((own[leads] == result).sum()) for key, result in zip(outcomes, (1, 0, -1), strict=True)}
        sides[side] = {"first": as_first, "forfeits": int((played.forfeited & (own < 0)).sum())}
    if analyse:
        values, blunders = _analysed(played.games, openings, oracle, progress)
        for side, own, leads in (("a", results, a_first), ("b", -results, ~a_first)):
            start, blunder = np.where(leads, values, -values), np.where(leads, blunders[:, 0], blunders[:, 1])
            sides[side]["won_starts_kept"] = plain(intervals.rate(own[start == 1] == 1))
            sides[side]["drawn_starts_kept"] = plain(intervals.rate(own[start == 0] >= 0))
            sides[side]["first_blunder_ply"] = plain(intervals.mean(blunder[blunder >= 0], 0, oracle.board.cells))
            for record, ply in zip(records, blunder.tolist(), strict=True):
                record[f"first_blunder_{side}"] = ply if ply >= 0 else None
    data = {"format": FORMAT, "kind": "match", "a": names[0], "b": names[1], "size": str(oracle.board)}
    data |= {"games": games, "openings": openings, "seed": seed, "analysed": analyse, "distinct_games": len(set(texts))}
    data |= {key: int(cases.sum()) for key, cases in outcomes.items()}
    data["rates"] = {key: plain(intervals.rate(cases)) for key, cases in outcomes.items()}
    data["score"] = plain(intervals.rate((results + 1) / 2))
    data["length"] = plain(intervals.mean(played.games.plies, 0, oracle.board.cells))
    return Match(data | {"sides": sides, "records": records})


def _analysed(
    games: Games, openings: int, oracle: Solver, progress: Progress | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each start's value for the first player, and each seat's first blunder's ply (-1 for none)."""
    starts = games.until(np.full(len(games), openings))
    blunders = np.full((len(games), 2), games.board.cells)
    for start in range(0, len(games), 256):
        part = games[start : start + 256]
        positions, sources = part.steps()
        positions, sources = positions[positions.plies >= openings], sources[positions.plies >= openings]
        both = Games.join(games.board, [positions, positions.play(part.histories[sources, positions.plies])])
        report = portion(progress, "analysing", start, len(part), len(games))
        before, after = label_games(oracle, both, report, weak=True, moves=False).values.reshape(2, -1)
        plies = positions.plies[-after < before]
        np.minimum.at(blunders, (start + sources[-after < before], plies % 2), plies)
    return oracle.score_states(starts.states, -1, 1) * (-1) ** openings, np.where(blunders < games.board.cells, blunders, -1)
