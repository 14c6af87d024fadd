"""Draws a directed graph as SVG, in rows from the top down.

The layout is our own. Graphviz draws better but is a 110 MB program, and the pure Python
libraries are copyleft or draw wider pictures.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from html import escape
from itertools import pairwise
from statistics import fmean

from tamago.domain.text import brief

ROW, GAP, MARGIN = 46, 18, 10
LETTER, SMALL_LETTER = 7.9, 6.7
"""Widths in the two sizes of monospace type, since nothing here can measure text."""


@dataclass(frozen=True)
class Node:
    """A box with a name, a second line `note`, and the CSS classes `style`."""

    name: str
    note: str = ""
    style: str = ""


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str = ""
    style: str = ""


@dataclass(eq=False)
class _Spot:
    """The room that a node, a label or a passing edge takes in a row."""

    row: int
    width: float
    height: float = 0
    loops: float = 0
    x: float = 0
    neighbours: list["_Spot"] = field(default_factory=list)

    @property
    def y(self) -> float:
        return MARGIN + 22 + self.row * ROW


def draw(nodes: Sequence[Node], edges: Sequence[Edge]) -> str:
    """Gives the graph as SVG, the first node on top. Edges name nodes, and may form cycles."""
    rows = _rows([node.name for node in nodes], edges)
    spots = {node.name: _Spot(rows[node.name], *_size(node)) for node in nodes}
    routes = {edge: _route(edge, spots) for edge in edges}
    everything = list(dict.fromkeys([*spots.values(), *(s for r in routes.values() for s in r)]))
    _arrange(everything)
    width = max((s.x + s.width / 2 + s.loops for s in everything), default=0) + MARGIN
    height = max((s.y + 22 for s in everything), default=0) + MARGIN
    drawn = [_edge(edge, route) for edge, route in routes.items()]
    drawn += [_node(node, spots[node.name]) for node in nodes]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="graph" width="{width:.0f}"'
        f' height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
        f' font-family="monospace" text-anchor="middle">{"".join(drawn)}</svg>'
    )


def _rows(names: Sequence[str], edges: Sequence[Edge]) -> dict[str, int]:
    """Gives each node an even row below all that lead to it, but for edges that close a cycle."""
    targets = {name: iter([e.target for e in edges if e.source == name]) for name in names}
    above: dict[str, set[str]] = {name: set() for name in names}
    seen: set[str] = set()
    for root in names:
        path = [root]
        while path:
            seen.add(path[-1])
            target = next(targets[path[-1]], None)
            if target is None:
                path.pop()
            elif target not in path:
                above[target].add(path[-1])
                path += [] if target in seen else [target]
    rows: dict[str, int] = {}
    for name in TopologicalSorter(above).static_order():
        rows[name] = max((rows[other] + 2 for other in above[name]), default=0)
    return rows


def _size(node: Node) -> tuple[float, float]:
    widest = max(len(_short(node.name)) * LETTER, len(_short(node.note)) * SMALL_LETTER)
    return widest + 28, 44 if node.note else 32


def _route(edge: Edge, spots: dict[str, _Spot]) -> list[_Spot]:
    """Gives an edge's spot in every row that it spans. The one after the source has the label."""
    source, target = spots[edge.source], spots[edge.target]
    label = len(_short(edge.label)) * SMALL_LETTER
    if source is target:
        source.loops = max(source.loops, 34 + label)
        return [source]
    between = range(source.row, target.row, 1 if target.row > source.row else -1)[1:]
    route = [source, *(_Spot(row, label * (row == between[0])) for row in between), target]
    for one, other in pairwise(route):
        one.neighbours.append(other)
        other.neighbours.append(one)
    return route


def _arrange(spots: Sequence[_Spot]) -> None:
    """Sweeps down and up, drawing each spot towards its neighbours in the row just placed."""
    rows = defaultdict[int, list[_Spot]](list)
    for spot in spots:
        rows[spot.row].append(spot)
    for way in (1, -1, 1, -1, 1):
        for number in sorted(rows)[::way]:
            # Spots that wish for the same place keep the order that they have.
            wishes = {
                spot: fmean([n.x for n in spot.neighbours if n.row == number - way] or [spot.x])
                for spot in sorted(rows[number], key=lambda spot: spot.x)
            }
            _place(wishes)
    left = min((spot.x - spot.width / 2 for spot in spots), default=0)
    for spot in spots:
        spot.x += MARGIN - left


def _place(wishes: dict[_Spot, float]) -> None:
    free = float("-inf")
    for spot in sorted(wishes, key=wishes.__getitem__):
        spot.x = max(wishes[spot], free + spot.width / 2)
        free = spot.x + spot.width / 2 + spot.loops + GAP
    pushed = fmean(spot.x - wish for spot, wish in wishes.items())
    for spot in wishes:
        spot.x -= pushed


def _node(node: Node, spot: _Spot) -> str:
    name = _text(node.name, spot.x, spot.y + (-2 if node.note else 4.5), 'font-size="13"')
    note = _text(node.note, spot.x, spot.y + 13, 'font-size="11" class="note" fill="#666"')
    return (
        f'<g class="node {node.style}"><title>{escape(node.name)}</title>'
        f'<rect x="{spot.x - spot.width / 2:.1f}" y="{spot.y - spot.height / 2:.1f}" rx="9"'
        f' width="{spot.width:.1f}" height="{spot.height}" fill="#fff" stroke="#777"/>'
        f"{name}{note}</g>"
    )


def _edge(edge: Edge, route: Sequence[_Spot]) -> str:
    if len(route) == 1:
        x, y = route[0].x + route[0].width / 2, route[0].y
        line = f"M{x:.1f} {y - 8}c34 -16 34 28 6 16"
        head = f"M{x:.1f} {y + 6}l9 -2l-3 8z"
        place = x + (route[0].loops + 30) / 2, y + 4
    else:
        way = 1 if route[1].row > route[0].row else -1
        start, (x, y) = _port(route[0], route[1], way), _port(route[-1], route[-2], -way)
        points = [start, *((spot.x, spot.y) for spot in route[1:-1]), (x, y - 6 * way)]
        line = _curve(points)
        head = f"M{x:.1f} {y}l-4 {-8 * way}h8z"
        place = route[1].x, route[1].y + 4
    halo = 'font-size="11" stroke="#fff" stroke-width="5" paint-order="stroke"'
    return (
        f'<g class="edge {edge.style}"><path d="{line}" fill="none" stroke="#777"/>'
        f'<path class="head" d="{head}" fill="#777"/>{_text(edge.label, *place, halo)}</g>'
    )


def _curve(points: Sequence[tuple[float, float]]) -> str:
    """Upright at both ends. Between them each point leans as the line through its neighbours."""
    leans = [0, *((c[0] - a[0]) / 6 for a, c in zip(points, points[2:], strict=False)), 0]
    line = f"M{points[0][0]:.1f} {points[0][1]}"
    for ((x1, y1), lean1), ((x2, y2), lean2) in pairwise(zip(points, leans, strict=True)):
        third = (y2 - y1) / 3
        line += (
            f"C{x1 + lean1:.1f} {y1 + third:.1f} {x2 - lean2:.1f} {y2 - third:.1f} {x2:.1f} {y2}"
        )
    return line


def _port(node: _Spot, towards: _Spot, way: int) -> tuple[float, float]:
    """Where an edge meets a node: leaning its own way, so that arrows do not pile up."""
    reach = node.width / 2 - 12
    lean = max(-reach, min(reach, (towards.x - node.x) * 0.7))
    return node.x + lean, node.y + way * node.height / 2


def _text(text: str, x: float, y: float, attributes: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(_short(text))}</text>' if text else ""


def _short(text: str) -> str:
    return brief(text, 32)
