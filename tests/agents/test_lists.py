import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.patterns.lists import items_in


@given(
    st.lists(st.text(), min_size=1),
    st.sampled_from(["{}", "```json\n{}\n```", "See [1]. Plan: {} [done]", '{{"steps": {}}}']),
    st.sampled_from([None, 2]),
)
def test_an_array_is_found_however_it_is_wrapped(items, wrapping, indent):
    assert items_in(wrapping.format(json.dumps(items, indent=indent))) == items


@given(st.text('[]{}",`\n\\ud8a0'))
def test_any_text_gives_items_that_can_be_stored(text):
    assert all(item.encode().decode() == item for item in items_in(text))


@pytest.mark.parametrize("text", ['{"q": "x", "tags": ["a"]}', "- [ ] buy milk [2]", "[" * 50_000])
def test_what_is_no_array_is_one_item(text):
    assert items_in(text) == [text]
