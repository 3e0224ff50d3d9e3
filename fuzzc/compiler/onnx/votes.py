"""The nodes from readings to the rules' products. Every tensor here is [items, N]."""

import math

import numpy as np
from onnx import TensorProto

from fuzzc.compiler.onnx.factors import Edge, Factor, Lookup, Sums
from fuzzc.compiler.onnx.graph import Graph, floats, indexes, per_row
from fuzzc.model.numbers import FLOAT32_MAX
from fuzzc.model.reference import NEGLIGIBLE

_SMALLEST_NORMAL = 2.0**-126


def add_votes(graph: Graph, sums: Sums, columns: str) -> str:
    """Each of `sums.products` on each row: [products, N]."""
    padded = _padded([product.factors for product in sums.products])
    distinct = dict.fromkeys(factor for factors in padded for factor in factors)
    edges = [factor for factor in distinct if isinstance(factor, Edge)]
    lookups = [factor for factor in distinct if isinstance(factor, Lookup)]
    parts = [_edge_degrees(graph, edges, columns, sums.exact_zeros)] if edges else []
    parts += [_category_degrees(graph, lookups, columns)] if lookups else []
    degrees = graph.node("all_degrees", "Concat", *parts, axis=0) if parts[1:] else parts[0]

    place = {factor: index for index, factor in enumerate([*edges, *lookups])}
    places = indexes([[place[factor] for factor in factors] for factors in padded])
    factors = graph.node("factors", "Gather", degrees, places.T)
    products = graph.node("products", "ReduceProd", factors, axes=[0], keepdims=0)
    if not sums.exact_zeros:
        return products
    gains = per_row([product.gain for product in sums.products])
    return _without_negligible(graph, "votes", graph.node("weighted", "Mul", products, gains))


def _padded(products: list[tuple[Factor, ...]]) -> list[tuple[Factor, ...]]:
    """Products of one length, filled with a factor that is 1 and of a kind that is there anyway."""
    has_edges = any(isinstance(factor, Edge) for factors in products for factor in factors)
    one = Edge(0, -math.inf, 1.0, True, 1.0, 1.0) if has_edges else Lookup(0, (1.0,), 1.0)
    length = max(1, *map(len, products))
    return [factors + (one,) * (length - len(factors)) for factors in products]


def _edge_degrees(graph: Graph, edges: list[Edge], columns: str, exact_zeros: bool) -> str:
    """The foot is subtracted before scaling, so a degree is exactly 0 there and 1 at the top."""
    readings = graph.node("readings", "Gather", columns, indexes([e.feature for e in edges]))
    feet = per_row([edge.foot for edge in edges])
    # -inf less a foot at -inf is NaN, which is harmless only where missing gives 1 as well.
    if any(edge.foot == -math.inf and edge.missing != 1 for edge in edges):
        missing = graph.node("missing", "IsNaN", readings)
        finite = graph.node("finite", "Clip", readings, floats(-FLOAT32_MAX))
        offsets = graph.node("offsets", "Sub", finite, feet)
    else:
        offsets = graph.node("offsets", "Sub", readings, feet)
        missing = graph.node("missing", "IsNaN", offsets)

    degrees = graph.node("ramps", "Clip", _heights(graph, edges, offsets), floats(0), floats(1))
    has_powers = any(edge.exponent != 1 for edge in edges)
    if has_powers or exact_zeros:
        degrees = _without_negligible(graph, "bases", degrees)
    if has_powers:
        degrees = graph.node("powers", "Pow", degrees, per_row([e.exponent for e in edges]))
    return graph.node("degrees", "Where", missing, per_row([e.missing for e in edges]), degrees)


def _heights(graph: Graph, edges: list[Edge], offsets: str) -> str:
    steps = [edge.width == 0 for edge in edges]
    widths = [e.width or (_SMALLEST_NORMAL if e.rises else -_SMALLEST_NORMAL) for e in edges]
    heights = graph.node("heights", "Div", offsets, per_row(widths))
    if not any(steps):
        return heights
    # A step at zero is 1 + x × 2^150: even the smallest subnormal takes it below 0.
    steeper = graph.node("steeper", "Mul", heights, per_row(np.where(steps, 2.0**24, 1.0)))
    return graph.node("raised", "Add", steeper, per_row(steps))


def _category_degrees(graph: Graph, lookups: list[Lookup], columns: str) -> str:
    """Each table row ends in the degree for a missing reading, where every unknown code leads."""
    width = max(len(lookup.degrees) for lookup in lookups)
    table = [[*k.degrees, *[k.missing] * (width + 1 - len(k.degrees))] for k in lookups]
    codes = graph.node("codes", "Gather", columns, indexes([k.feature for k in lookups]))
    nearest = graph.node("bounded", "Clip", codes, floats(0), floats(width))
    nearest = graph.node("nearest", "Round", nearest)
    known = graph.node("known", "Equal", codes, nearest)
    safe = graph.node("safe_codes", "Where", known, codes, floats(width))
    places = graph.node("places", "Cast", safe, to=TensorProto.INT32)
    return graph.node("matches", "GatherElements", floats(table), places, axis=1)


def _without_negligible(graph: Graph, result: str, values: str) -> str:
    just_below = float(np.nextafter(np.float32(NEGLIGIBLE), np.float32(0)))
    return graph.node(result, "ThresholdedRelu", values, alpha=just_below)
