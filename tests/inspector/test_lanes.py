from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.inspector.lanes import Row, lanes


def test_a_branch_takes_a_second_lane_until_it_meets_its_parent():
    assert lanes([("d", ["a"]), ("c", ["b"]), ("b", ["a"]), ("a", [])]) == [
        Row(lane=0, children=[], parents=[0], passing=[]),
        Row(lane=1, children=[], parents=[1], passing=[0]),
        Row(lane=1, children=[1], parents=[1], passing=[0]),
        Row(lane=0, children=[0, 1], parents=[], passing=[]),
    ]


@given(st.lists(st.sets(st.integers(1, 5), max_size=3), max_size=12))
def test_every_line_leads_from_a_record_to_its_parent(gaps):
    parents = [[n + gap for gap in sorted(each)] for n, each in enumerate(gaps)]
    rows = lanes([(str(n), list(map(str, each))) for n, each in enumerate(parents)])
    for n, row in enumerate(rows):
        assert row.lane not in row.passing
        for parent, lane in zip(parents[n], row.parents, strict=True):
            assert all(lane in between.passing for between in rows[n + 1 : parent])
            assert parent >= len(rows) or lane in rows[parent].children
