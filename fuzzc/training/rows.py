"""Prepare the rows that every stage trains on.

Equal rows are merged into one weighted row, and the rows are sorted by their hash, so that neither
copies nor the table's order can change a model. Long tables are sampled by class.
"""

import hashlib
import json
from dataclasses import replace

import numpy as np

from fuzzc.model.dataset import Dataset
from fuzzc.training.hashing import bits, mixed, row_blocks, row_hashes
from fuzzc.training.weights import checked, effective_weights


def distinct_rows(data: Dataset) -> Dataset:
    """Merge the equal rows of each group, and order them by their hash.

    The table's own order then changes nothing, and any prefix is a random sample. The weights
    then sum to the table's effective sample size.
    """
    weights = checked(data.row_weights)
    kinds = data.y if data.groups is None else data.y + len(data.classes) * data.groups
    hashes = row_hashes(data.x) + mixed(kinds.astype(np.uint64))
    order = np.argsort(hashes)
    order = order[weights[order] > 0]
    repeats = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
    first, second = order[repeats], order[repeats + 1]
    equal = (bits(data.x[first]) == bits(data.x[second])).all(axis=1)
    new = np.ones(len(order), dtype=bool)
    new[repeats[equal & (kinds[first] == kinds[second])] + 1] = False
    distinct, starts = data.take(order[new]), np.flatnonzero(new)
    return replace(distinct, weights=effective_weights(distinct.x, weights[order], starts))


def data_hash(data: Dataset) -> str:
    """SHA-256 of a dataset of `distinct_rows`."""
    names = [data.target, data.classes, [(f.name, f.categories) for f in data.features]]
    digest = hashlib.sha256(json.dumps(names).encode())
    for block in row_blocks(data.x):
        digest.update(bits(block).tobytes())
    digest.update(data.y.astype("<i8").tobytes() + data.row_weights.astype("<f8").tobytes())
    return digest.hexdigest()


def sample(data: Dataset, size: int) -> Dataset:
    """About `size` of the `distinct_rows`, weighted so that each class keeps its total.

    Rare classes are sampled more densely, and heavy rows more surely, so that neither is lost.
    """
    if len(data.y) <= size:
        return data
    totals = data.class_totals
    shares = np.sqrt(totals) / np.sqrt(totals).sum()
    counts = np.bincount(data.y, minlength=len(totals))
    quotas = np.maximum(size * shares, np.minimum(counts, 2))
    probabilities = np.minimum(1, data.row_weights * quotas[data.y] / totals[data.y])
    # Systematic sampling: a row is taken each time its class's running sum passes a whole number.
    by_class = np.argsort(data.y, kind="stable")
    passed = np.floor(np.cumsum(probabilities[by_class]) + 0.5)
    rows = np.sort(by_class[np.diff(passed, prepend=0) > 0])
    taken = replace(data.take(rows), weights=data.row_weights[rows] / probabilities[rows])
    return replace(taken, weights=taken.row_weights * totals[taken.y] / taken.class_totals[taken.y])
