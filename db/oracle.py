"""The database first, the search after it."""

import weakref
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from c4oracle.db.cache import Cache
from c4oracle.db.format.manifest import DATABASE
from c4oracle.db.format.table import Table
from c4oracle.db.keys import require_keys
from c4oracle.db.locate import PACKAGED, chosen_path
from c4oracle.db.searching import first_uncached_ply, search_and_record, search_briefly_and_record
from c4oracle.solver import Board, InputError, SearchTask, Solver
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Scores, States
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.resources import CLIENTS_SHARE, DEFAULT_MEMORY, MB, at_most_share, parse_memory
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

if TYPE_CHECKING:
    from c4oracle.db.cluster import Cluster


class Oracle(Solver):
    """Exact answers for every legal position: from the database where it can, by search elsewhere.

    It has all the methods of `Solver`. It may be shared by threads, inherited by a fork, pickled,
    and opened any number of times, also while the database is being built. As a context manager,
    it closes at the end of the block.

    Args:
        path: A database. The default is `C4ORACLE_DB`, or else the packaged one if the board is 7x6.
        board: The board size. The default is the database's.
        use_db: If false, it only searches.
        threads: The threads to search with. The default is the usable cores.
        memory: The size of the transposition table, such as `"1GB"`. A bare number counts megabytes.
        cache: A file, made if missing, that keeps search results for later runs and other processes.
        scheduler: The address of a Dask scheduler, to search batches on its cluster. `memory` is then
            that of each worker's table.
        max_nodes: The budget of each search, as in `Solver`.

    Raises:
        InputError: If a file is missing, is no database or cache, or is for another board. If a database,
            cache or scheduler is given for a board without `has_keys`.
        DatabaseError: If a file is damaged, here or at a later look-up. It never gives a wrong score.

    >>> with Oracle() as oracle:
    ...     oracle.move_scores("")
    [-2, -1, 0, 1, 0, -1, -2]
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        board: Board | str | None = None,
        use_db: bool = True,
        threads: int | None = None,
        memory: int | str = DEFAULT_MEMORY,
        cache: PathLike | None = None,
        scheduler: str | None = None,
        max_nodes: int | None = None,
    ) -> None:
        asked = None if board is None else Board.parse(board)
        self.database = _open_database(path, asked) if use_db else None
        board = self.database.board if self.database else asked or STANDARD
        if scheduler is not None:
            require_keys(board, "a cluster")
        own_memory = memory if scheduler is None else at_most_share(memory, CLIENTS_SHARE)
        super().__init__(board, threads=threads, memory=own_memory, max_nodes=max_nodes)
        self._workers_megabytes = parse_memory(memory, least=0) // MB
        self.scheduler = scheduler
        self._first_uncached_ply = first_uncached_ply(self.board)
        self._tuned_width = self.board.width if self.board.is_tuned else 0
        """Such a board's key has a bit for each column, and one for each of the mover's stones."""
        self.cache = None if cache is None else Cache(cache, self.board)
        self._save_at_exit()

    @property
    def cluster(self) -> "Cluster | None":
        """Where its batches are searched, if not here. For c4oracle's own use."""
        if self.scheduler is None:
            return None
        from c4oracle.db.cluster import Cluster

        return Cluster(self.scheduler, self._workers_megabytes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._save_at_exit()

    def _save_at_exit(self) -> None:
        if self.cache:
            weakref.finalize(self, self.cache.save)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        """Save the cache and free the memory. A later call starts afresh."""
        self.searcher.release()
        if self.database:
            self.database.forget()
        if self.cache:
            self.cache.save()
            self.cache.table.forget()

    def stored_scores(self, states: States) -> Scores:
        return self.database.lookup(states) if self.database else super().stored_scores(states)

    def stored_values(self, states: States) -> Scores | None:
        if not self.database or not self.database.manifest.weak:
            return None
        weak = self.database.weak_table(int(self.game.plies(states).min()))
        return weak.lookup(states) if weak else None

    def _stored_value(self, key: int) -> int:
        assert self.database
        if not self.board.is_tuned:
            values = self.stored_values(self.game.canonical(self.game.state_of(key)))
            return NO_SCORE if values is None else int(values[0])
        occupied = bitboards.filled(self.board, key)
        weak = self.database.weak_table(occupied.bit_count())
        return weak.score_of(key, occupied) if weak else NO_SCORE

    def stored_score(self, key: int, occupied: int) -> int:
        return self.database.score_of(key, occupied) if self.database else NO_SCORE

    def search_briefly(self, key: int, low: int, high: int) -> int:
        least_ply = 2 * (key.bit_count() - self._tuned_width) if self._tuned_width else 0
        may_be_stored = self.database and least_ply <= self.database.weak_depth
        value = self._stored_value(key) if may_be_stored else NO_SCORE
        if value != NO_SCORE:
            least = value if value >= 0 else -MAX_SCORE
            most = value if value <= 0 else MAX_SCORE
            low, high = (min(max(bound, low), high) for bound in (least, most))
            if low == high:
                return low
        if self.cache and least_ply < self._first_uncached_ply:
            return search_briefly_and_record(key, low, high, self.searcher, self.cache)
        return self.searcher.search_briefly(key, low, high)

    def search(self, task: SearchTask) -> Scores:
        return search_and_record(task, self.searcher, self.cache, self.cluster)


def _open_database(path: PathLike | None, board: Board | None) -> Table | None:
    """The database that was named; or else the packaged one, if it is for this board."""
    if path and board:
        require_keys(board, "a database")
    chosen = chosen_path(path)
    if chosen is None and board not in (None, STANDARD):
        return None
    database = Table(chosen or PACKAGED, DATABASE)
    if board not in (None, database.board):
        raise InputError(f"{database.path} is a database for {database.board}, not {board}")
    return database
