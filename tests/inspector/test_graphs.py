from itertools import combinations
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.graphs import Edge, Node, draw

NAMES = ["a", "review", "<b>&", 'say "hi"', "a state with a rather long name indeed", "完成"]
links = st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.sampled_from(["", "<yes>"]))


def boxes(picture):
    sides = ("x", "y", "width", "height")
    return {
        group.find("{*}title").text: [float(group.find("{*}rect").get(side)) for side in sides]
        for group in picture.findall("{*}g[{*}rect]")
    }


@given(st.lists(links, unique=True, max_size=14))
def test_any_graph_is_drawn_whole_with_no_node_on_another(edges):
    picture = ElementTree.fromstring(draw([Node(n) for n in NAMES], [Edge(*e) for e in edges]))
    placed = boxes(picture)
    assert list(placed) == NAMES
    assert len(picture) == len(NAMES) + len(edges)
    for x, y, width, height in placed.values():
        assert 0 < x < x + width < float(picture.get("width"))
        assert 0 < y < y + height < float(picture.get("height"))
    for one, other in combinations(placed.values(), 2):
        left, right = sorted([one, other])
        assert left[1] != right[1] or left[0] + left[2] < right[0]


def test_a_cycle_is_drawn_downwards_from_the_first_node():
    edges = [Edge("review", "write"), Edge("write", "review"), Edge("review", "done")]
    placed = boxes(
        ElementTree.fromstring(draw([Node("write"), Node("done"), Node("review")], edges))
    )
    assert sorted(placed, key=lambda name: placed[name][1]) == ["write", "review", "done"]


def test_two_edges_from_one_node_leave_it_in_the_order_of_their_targets():
    edges = [Edge("a", "y", "to y"), Edge("a", "x", "to x"), Edge("b", "y"), Edge("c", "y")]
    picture = ElementTree.fromstring(draw([Node(name) for name in "abcxy"], edges))
    at = {text.text: float(text.get("x")) for text in picture.findall(".//{*}text")}
    assert (at["to x"] < at["to y"]) == (at["x"] < at["y"])
