"""The file of move-ordering weights."""

from c4oracle.solver.search.tuned.layout import SITUATIONS
from c4oracle.solver.search.tuned.weights import TERMS, WEIGHTS_FILE, format_weights, parse_weights


def test_every_term_has_a_weight_in_every_situation():
    assert parse_weights(WEIGHTS_FILE.read_text()).shape == (SITUATIONS, len(TERMS))


def test_the_packaged_file_is_as_the_fitting_tool_writes_it():
    text = WEIGHTS_FILE.read_text()
    assert format_weights(parse_weights(text)) == text
