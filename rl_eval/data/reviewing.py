"""Marking each move of played games against perfect play."""

import os
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.games import Games, padded
from c4oracle.rl_eval.files.episodes import Episode, is_episode, read_episode
from c4oracle.rl_eval.files.jsons import json_values
from c4oracle.rl_eval.files.notation import looks_like_moves
from c4oracle.rl_eval.files.reader import Batch, is_json, read_positions, reading_of
from c4oracle.rl_eval.files.records import plain_name
from c4oracle.rl_eval.files.source import Source, open_source
from c4oracle.rl_eval.grading.report import Document
from c4oracle.rl_eval.render.figures import figure
from c4oracle.rl_eval.render.grades import interval, table
from c4oracle.solver import InputError, PositionError, Solver
from c4oracle.solver.common.outputs import PathLike, write_text
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.tables import Missing
from c4oracle.solver.common.text import printable, quoted
from c4oracle.solver.moves import parse_moves, play_all
from c4oracle.solver.scores import describe

FORMAT = 1
MAX_GAMES = 100_000
MARKS = {"best": "", "slower": "?!", "blunder": "??"}
_SEATS = ("first player", "second player")
_PRINTED_GAMES, _PAGE_GAMES, _GAMES_AT_ONCE = 20, 500, 200


class Review(Document):
    """`data["games"]` has each move's verdict, and `data["players"]` each player's totals."""

    def save_html(self, path: PathLike) -> None:
        from c4oracle.rl_eval.render.pages import review_page

        write_text(path, review_page(self.data, _PAGE_GAMES))

    def __str__(self) -> str:
        lines, games = [], self.data["games"]
        for number, game in enumerate(games[:_PRINTED_GAMES], 1):
            marked = " ".join(f"{move['column']}{MARKS[move['verdict']]}" for move in game["plies"])
            title = f"Game {number}: {game['first']} against {game['second']}"
            lines += [printable(title), f"  {marked}", f"  {printable(game['summary'])}", ""]
        if len(games) > _PRINTED_GAMES:
            lines += [f"... and {len(games) - _PRINTED_GAMES:,} more games, which --json lists.", ""]
        counts = ("games", "moves", "best", "slower", "blunders")
        rows = [["", *counts, "accuracy", "95% interval"]]
        for player in self.data["players"]:
            accuracy = figure("good_move_rate", player["accuracy"]), interval("good_move_rate", player["accuracy"])
            rows.append([printable(player["name"]), *(f"{player[key]:,}" for key in counts), *accuracy])
        return "\n".join([*lines, *table(rows), "?? changed the result; ?! kept it, but won later or lost sooner."])


def review(
    games: PathLike | Sequence[PathLike],
    *,
    oracle: Solver | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Review:
    """Review games: move strings, files of them, or Kaggle episode files. `reading` is as in `label_file`."""
    oracle, episodes = oracle or Oracle(), list[Episode]()
    for item in [games] if isinstance(games, str | os.PathLike) else games:
        if isinstance(item, str) and looks_like_moves(item) and not os.path.exists(item):
            try:
                episodes.append(
                    Episode(parse_moves(oracle.board, item, reading.get("zero_based", False)), _SEATS, False)
                )
                play_all(oracle.board, oracle.board.bottom, episodes[-1].actions)
            except PositionError as error:
                raise PositionError(f"{quoted(item)} is not a file, nor a game: {error}") from None
            continue
        with open_source(item) as source:
            for episode in _episodes(source, oracle, reading):
                episodes.append(episode)
                if len(episodes) > MAX_GAMES:
                    raise InputError(f"more than the limit of {MAX_GAMES:,} games; review them in parts")
    if not episodes:
        raise InputError("there is no game to review")
    reviewed = []
    for start in range(0, len(episodes), _GAMES_AT_ONCE):
        reviewed += _reviewed(episodes[start : start + _GAMES_AT_ONCE], oracle)
        if progress:
            progress("reviewing", len(reviewed), len(episodes))
    data = {"format": FORMAT, "kind": "review", "board": str(oracle.board)}
    return Review(data | {"players": _players(reviewed), "games": reviewed})


def _episodes(source: Source, oracle: Solver, reading: dict[str, Any]) -> Any:
    if (
        b"\0\0" not in source.start(4096)
        and not source.start(4).startswith((b"\x93NUM", b"PK", b"PAR1"))
        and is_json(source)
    ):
        values = json_values(source)
        first = next(values, (0, None, 0))
        if is_episode(first[1]):
            for line, value, _ in chain([first], values):
                yield read_episode(value, oracle.board, f"{source.name}, line {line}")
            return
    for batch in read_positions(source, reading_of(oracle.board, **reading)):
        if not batch.games.has_history:
            raise InputError(f"{source.name} holds boards, not games: a review needs the moves")
        columns = zip(
            *(_column(batch, *pair) for pair in zip(("first", "second", "forfeit"), (*_SEATS, ""), strict=True)),
            strict=True,
        )
        for actions, (first_name, second_name, forfeit) in zip(batch.games.histories, columns, strict=True):
            yield Episode(actions[actions >= 0].tolist(), (first_name, second_name), forfeit.lower() in ("true", "1"))


def _column(batch: Batch, name: str, default: str) -> list[str]:
    cells = next((cells for key, cells in batch.columns.items() if plain_name(key) == name), [None] * len(batch.games))
    texts = ("" if cell is None or cell is Missing else unicodedata.normalize("NFC", str(cell)) for cell in cells)
    return [text.strip() or default for text in texts]


def _reviewed(episodes: list[Episode], oracle: Solver) -> list[dict[str, Any]]:
    board = oracle.board
    games = Games.from_actions(board, padded(board, [episode.actions for episode in episodes]))
    positions, sources = games.steps()
    played = games.histories[sources, positions.plies]
    best_scores, scores = oracle.score_states(positions.states), -oracle.score_states(positions.play(played).states)
    best = np.zeros(positions.legal.shape, np.bool_)
    best[scores < best_scores] = oracle.best_moves(positions.states[scores < best_scores])
    moves: list[list[dict[str, Any]]] = [[] for _ in episodes]
    for row, (game, ply) in enumerate(zip(sources.tolist(), positions.plies.tolist(), strict=True)):
        score, best_score = int(scores[row]), int(best_scores[row])
        move = {
            "number": ply + 1,
            "column": int(played[row]) + 1,
            "score": score,
            "result": describe(board, ply, score),
        }
        move["verdict"] = "best" if score == best_score else "slower" if score * best_score > 0 else "blunder"
        if score < best_score:
            move |= {"best_score": best_score, "best_result": describe(board, ply, best_score)}
            move["best_columns"] = (np.flatnonzero(best[row]) + 1).tolist()
        moves[game].append(move)
    rows = zip(episodes, games.moves(), moves, games.winners.tolist(), games.finished.tolist(), strict=True)
    return [_game(*row) for row in rows]


def _game(episode: Episode, text: str, moves: list[dict[str, Any]], winner: int, finished: bool) -> dict[str, Any]:
    forfeit, losing = episode.forfeit and not finished, None
    winner = 2 - len(moves) % 2 if forfeit else winner
    if forfeit:
        summary = f"Won by {episode.names[winner - 1]}, by forfeit."
    elif winner:
        # The loser's last blunder is the one that stood: it left a lost game, and the winner never let go.
        losing = next((move for move in reversed(moves[2 - winner :: 2]) if move["verdict"] == "blunder"), None)
        summary = f"Won by {episode.names[winner - 1]}. "
        if losing:
            better = " or ".join(map(str, losing["best_columns"]))
            summary += f"Move {losing['number']} lost it: {losing['column']} is a {losing['result']}"
            summary += f", and {better} a {losing['best_result']}."
        else:
            summary += "No move lost it: the game was won by force from the start."
    else:
        summary = "A draw." if finished else "Unfinished."
    game = {"moves": text, "first": episode.names[0], "second": episode.names[1], "winner": winner or None}
    game |= {"finished": finished or forfeit, "forfeit": forfeit, "losing_move": losing and losing["number"]}
    return game | {"summary": summary, "plies": moves}


def _players(games: list[dict[str, Any]]) -> list[dict[str, Any]]:
    verdicts, counts = dict[str, list[str]](), dict[str, int]()
    for game in games:
        for seat, name in enumerate((game["first"], game["second"])):
            verdicts.setdefault(name, []).extend(move["verdict"] for move in game["plies"][seat::2])
            counts[name] = counts.get(name, 0) + (seat == 0 or name != game["first"])
    players = []
    for name, made in verdicts.items():
        accuracy = intervals.rate(np.array(made, str) != "blunder")
        player = {"name": name, "games": counts[name], "moves": len(made), "best": made.count("best")}
        player |= {"slower": made.count("slower"), "blunders": made.count("blunder")}
        players.append(player | {"accuracy": accuracy and accuracy.to_dict()})
    return players
