"""The items of a JSON file come with their lines, within limits."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from c4oracle.rl_eval.readers import source
from c4oracle.rl_eval.readers.formats import json_values
from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import opened, saved

JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


def items_of(text):
    with opened(text, "in.json") as file:
        return list(json_values.json_items(file))


def values_of(text):
    return [item.value for item in items_of(text)]


@pytest.mark.slow
@given(st.lists(JSON_VALUES, max_size=4), st.sampled_from([None, 1, 40]))
def test_a_list_gives_its_items(values, indent):
    assert values_of(json.dumps(values, indent=indent)) == values


def test_items_know_their_lines():
    items = items_of('[\n"44",\n\n{"moves":\n"4"}, "45"\n]\n["1"]')
    assert [item.number for item in items] == [2, 4, 5, 7]


def test_comments_infinity_and_a_last_comma_are_read():
    assert values_of('// games\n[\n"44", # good\nInfinity,\n] # the end') == ["44", math.inf]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n"44"\n"45"]', "line 3: not valid JSON: expected ',' or ']'"),
        ('[\n{"moves":\n4x}]', "line 3: not valid JSON"),
        ('[\n"44",\n', "line 3: not valid JSON"),
        ('[\n"44', "line 2: not valid JSON: Unterminated"),
        ("[\n" + "4" * 5000 + "]", "line 2: a number is too long"),
        ("[" * 100_000, "nested deeper"),
        ("[" * 40 + "]" * 40, "nested deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        items_of(text)


def test_the_limit_on_a_value_is_for_each_item(monkeypatch):
    monkeypatch.setattr(json_values, "MAX_VALUE", 20)
    values = ["4" * length for length in range(19)]
    assert values_of(json.dumps(values)) == values


@pytest.mark.parametrize("value", ["4" * 19, "4" * 99, [4] * 99, int("4" * 99)], ids=lambda value: str(value)[:25])
def test_a_value_over_the_limit_is_refused(value, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_VALUE", 20)
    with pytest.raises(InputError, match="line 3: one JSON value is longer"):
        items_of(f'[\n"44",\n{json.dumps(value)}]')


def test_only_json_lines_may_pass_the_limit_on_a_text(monkeypatch):
    monkeypatch.setattr(source, "MAX_WHOLE_TEXT", 20)
    assert values_of('"44"\n' * 9) == ["44"] * 9
    with pytest.raises(InputError, match="for one JSON text; use JSON Lines"):
        items_of(json.dumps(["44"] * 9))


@pytest.mark.parametrize(("text", "value"), [('{"a": 1}\n{"a": 2}', {"a": 1}), ("", None), ("[]", None)])
def test_the_first_value(text, value):
    with saved(text) as path:
        assert json_values.first_json_value(path) == value
