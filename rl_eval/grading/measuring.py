"""Measures of a large suite: made a part at a time, and kept in a Store. They are over all its positions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.storage import Store, StoredColumns
from c4oracle.rl_eval.grading.metrics import Measures, Predictions
from c4oracle.rl_eval.suites.parts import is_large, parts_of, runs_of
from c4oracle.rl_eval.suites.suite import Suite


def measures_in_parts(suite: Suite, measure_part: Callable[[slice, Suite], Measures], store: Store | None) -> Measures:
    """`measure_part` takes some rows, and the suite of those. A suite that is not large is one part, and unstored."""
    if store is None or not is_large(suite):
        return measure_part(slice(None), suite)
    cases = StoredColumns(store)
    scratch = Store()
    correlated: dict[str, StoredColumns] = {}
    for rows, part in parts_of(suite):
        measures = measure_part(rows, part)
        cases.append(measures.cases)
        for name, predictions in measures.correlated.items():
            correlated.setdefault(name, StoredColumns(scratch)).append(predictions._asdict())

    def read(columns: StoredColumns) -> Iterator[Predictions]:
        return (Predictions(**columns.rows(rows)) for rows in runs_of(len(suite)))

    correlations = {
        name: intervals.correlation_in_parts(partial(read, columns), suite.game_numbers)
        for name, columns in correlated.items()
    }
    return Measures(suite.game_numbers, cases, correlations=correlations)


def put_away(measures: Measures, store: Store) -> Measures:
    """The same measures, with nothing for each position left in memory."""
    cases = StoredColumns(store)
    cases.append(measures.cases)
    correlations = {name: measures.estimate(name) for name in measures.correlated}
    return replace(measures, cases=cases, correlated={}, correlations=correlations)
