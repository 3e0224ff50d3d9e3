"""Tune each feature's exponents and select rules with CHC, Eshelman's genetic algorithm.

An individual has real genes for the exponents and a bit for each rule, and its fitness is its
training accuracy. Parents pair at random, but mate only if their Hamming distance passes a
threshold. Real genes cross by parent-centred BLX and bits by HUX, and the best of parents and
offspring survive. There is no mutation. The threshold falls whenever no offspring survives, and
when it passes zero the population restarts at random around its best individual.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.ivturs.codings import PAIR, decode, gene_range
from fuzzc.training.ivturs.fitness import Fitness, fill_missing_degrees, score
from fuzzc.training.ivturs.votes import Problem
from fuzzc.training.kernels import ParallelMap, kernel, subroutine
from fuzzc.training.settings import CODINGS, Progress, Settings
from fuzzc.training.simd import WIDE, count_ones

GENE_BITS = 30
_RELISTED_FROM_VOTES = 1000
_EVALUATIONS, _THRESHOLD, _PARENTS, _OFFSPRING, _STALE = range(5)


class Solution(NamedTuple):
    lambdas: NDArray[np.float64]
    """[the problem's features, (λ1, λ2)]"""
    selected: NDArray[np.bool_]
    fitness: float
    evaluations: int


class _Population(NamedTuple):
    """Room for parents and children. `ranks` lists the parents, best first, then the offspring."""

    genes: NDArray[np.float64]
    lambdas: NDArray[np.float64]
    codes: NDArray[np.uint32]
    """Each gene in Gray code, then the rules' bits, 32 to a word."""
    fitness: NDArray[np.float64]
    ranks: NDArray[np.intp]
    mates: NDArray[np.intp]
    present: NDArray[np.uint32]
    """The bits of the rules that anyone has."""
    counters: NDArray[np.intp]
    random: NDArray[np.uint64]


class _Constants(NamedTuple):
    coding: int
    low: float
    high: float
    rules: int
    threshold: int
    evaluations: int


def evolve(
    problem: Problem,
    tuned_labels: int,
    settings: Settings,
    parallel_map: ParallelMap,
    progress: Progress,
) -> Solution:
    """`tuned_labels` counts the labels of fully partitioned features; it sets the threshold."""
    coding, size = CODINGS.index(settings.coding), int(settings.population)
    features, rules = len(problem.features), len(problem.weights)
    genes = features * (2 if coding == PAIR else 1)
    threshold = (GENE_BITS * tuned_labels + rules) // 4
    constants = _Constants(coding, *gene_range(coding), rules, threshold, int(settings.evaluations))
    population = _Population(
        genes=np.full((2 * size, genes), (constants.low + constants.high) / 2),
        lambdas=np.ones((2 * size, 2 * features)),
        codes=np.full((2 * size, genes + -(-rules // 32)), 2**32 - 1, np.uint32),
        fitness=np.zeros(2 * size),
        ranks=np.arange(2 * size),
        mates=np.arange(size),
        present=np.full(-(-rules // 32), 2**32 - 1, np.uint32),
        counters=np.zeros(5, np.intp),
        random=np.array([settings.seed], np.uint64),
    )
    evaluator, listed = Fitness(problem, size, parallel_map), population.present.copy()
    genome = problem.weights, problem.means, problem.shares
    while _advance(
        population,
        constants,
        *genome,
        listed,
        evaluator.votes,
        evaluator.tables,
        evaluator.scratch[0],
        evaluator.scores,
    ):
        if population.counters[_STALE]:
            listed = population.present.copy()
            evaluator.restrict_to(_bits(listed, rules))
        evaluator.score(int(population.counters[_OFFSPRING]))
        progress("evolving", int(population.counters[_EVALUATIONS]), constants.evaluations)

    best = population.ranks[0]
    selected = _bits(population.codes[best, genes:], rules)
    lambdas = population.lambdas[best].reshape(-1, 2)
    return Solution(
        lambdas, selected, population.fitness[best], int(population.counters[_EVALUATIONS])
    )


def _bits(words: NDArray[np.uint32], count: int) -> NDArray[np.bool_]:
    return np.unpackbits(words.astype("<u4").view(np.uint8), count=count, bitorder="little") > 0


@kernel
def _advance(
    population: Any,
    constants: Any,
    weights: Any,
    means: Any,
    shares: Any,
    listed: Any,
    votes: Any,
    tables: Any,
    scratch: Any,
    scores: Any,
) -> bool:
    """Run generations. Returns True if the caller must score the offspring and call again.

    It must if the rows are in several pieces, or if votes should be listed anew for other rules.
    """
    ranks, counters, size = population.ranks, population.counters, len(population.mates)
    while True:
        parents, offspring = counters[_PARENTS], counters[_OFFSPRING]
        if not _rank_offspring(population, scores, parents, offspring):
            counters[_THRESHOLD] -= 1
        parents = min(size, parents + offspring)
        budget = constants.evaluations - counters[_EVALUATIONS]
        if budget <= 0:
            return False
        if counters[_THRESHOLD] < 0:
            # At the very start, the one that is kept has all exponents 1 and every rule.
            parents = min(parents, 1)
            offspring = size - parents
            counters[_THRESHOLD] = constants.threshold
            for rank in range(1, size):
                _randomise(population, constants, ranks[rank])
        else:
            offspring = _breed(population, constants, counters[_THRESHOLD])
        offspring = min(offspring, budget)
        counters[_PARENTS], counters[_OFFSPRING] = parents, offspring
        counters[_EVALUATIONS] += offspring
        if not offspring:
            continue
        for child in range(offspring):
            table, lane = tables[child // WIDE], child % WIDE
            _decode_into_lane(population, constants, ranks[parents + child], weights, table, lane)
            if lane == WIDE - 1 or child == offspring - 1:
                fill_missing_degrees(means, shares, table)
        counters[_STALE] = _is_stale(
            population, constants, listed, len(votes.factors), parents + offspring
        )
        if counters[_STALE] or len(scores) > 1:
            return True
        score(votes, (0, len(votes.chunks) - 1), tables, offspring, scratch, scores[0])


@subroutine
def _is_stale(population: Any, constants: Any, listed: Any, votes: int, count: int) -> bool:
    """Whether the listed rules lack one that is present, or hold enough that have died out.

    CHC has no mutation, so a rule that no individual has stays out until the next restart.
    """
    extinct = lacking = 0
    for word in range(len(listed)):
        present = 0
        for rank in range(count):
            present |= population.codes[population.ranks[rank], population.genes.shape[1] + word]
        population.present[word] = present
        extinct += count_ones(listed[word] & ~present)
        lacking += count_ones(present ^ (present & listed[word]))
    return lacking != 0 or (extinct * 12 > constants.rules and votes > _RELISTED_FROM_VOTES)


@subroutine
def _rank_offspring(population: Any, scores: Any, parents: int, offspring: int) -> bool:
    """Insert each child by its fitness, behind its equals; say whether any survives."""
    ranks, survives = population.ranks, False
    for child in range(offspring):
        rank, fitness = parents + child, 0.0
        individual = ranks[rank]
        for piece in range(len(scores)):
            fitness += scores[piece, child]
        population.fitness[individual] = fitness
        while rank > 0 and population.fitness[ranks[rank - 1]] < fitness:
            ranks[rank] = ranks[rank - 1]
            rank -= 1
        ranks[rank] = individual
        survives |= rank < len(population.mates)
    return survives


@subroutine
def _uniform(state: Any) -> Any:
    """The next number in [0, 1) from SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    word = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(word >> np.uint64(11)) * 2.0**-53


@subroutine
def _randomise(population: Any, constants: Any, individual: int) -> None:
    genes = population.genes.shape[1]
    for gene in range(genes):
        share = _uniform(population.random)
        population.genes[individual, gene] = constants.low + share * (
            constants.high - constants.low
        )
    for word in range(genes, population.codes.shape[1]):
        bits = int(_uniform(population.random) * 2.0**32)
        # Bits past the last rule are 1 in everyone, so that they add nothing to a distance.
        population.codes[individual, word] = bits | (
            -1 << min(32, constants.rules - 32 * (word - genes))
        )


@subroutine
def _breed(population: Any, constants: Any, threshold: int) -> int:
    """Pair parents at random; those far enough apart have two children. Returns how many."""
    mates, ranks, codes = population.mates, population.ranks, population.codes
    size, genes, children = len(mates), population.genes.shape[1], 0
    for place in range(size - 1):
        other = place + int(_uniform(population.random) * (size - place))
        mates[place], mates[other] = mates[other], mates[place]
    for pair in range(0, size - 1, 2):
        mother, father = ranks[mates[pair]], ranks[mates[pair + 1]]
        gene_distance = rule_distance = 0
        for word in range(codes.shape[1]):
            distance = count_ones(np.int64(codes[mother, word] ^ codes[father, word]))
            gene_distance += distance if word < genes else 0
            rule_distance += 0 if word < genes else distance
        if gene_distance + rule_distance <= 2 * threshold:
            continue
        daughter, son = ranks[size + children], ranks[size + children + 1]
        children += 2
        for gene in range(genes):
            reach = abs(population.genes[mother, gene] - population.genes[father, gene])
            for side in range(2):
                centre = population.genes[father if side else mother, gene]
                low, high = max(constants.low, centre - reach), min(constants.high, centre + reach)
                blend = low + _uniform(population.random) * (high - low)
                population.genes[son if side else daughter, gene] = blend
        # HUX swaps exactly half of the bits that differ.
        swaps = rule_distance // 2
        for word in range(genes, codes.shape[1]):
            differing: Any = np.int64(codes[mother, word] ^ codes[father, word])
            swapped = 0
            while differing:
                swap = int(_uniform(population.random) * rule_distance < swaps)
                swapped |= (differing & -differing) * swap
                differing &= differing - 1
                swaps -= swap
                rule_distance -= 1
            codes[daughter, word] = codes[mother, word] ^ swapped
            codes[son, word] = codes[father, word] ^ swapped
    return children


@subroutine
def _decode_into_lane(
    population: Any, constants: Any, individual: int, weights: Any, table: Any, lane: int
) -> None:
    """Decode an individual into its lane of the table, and note its Gray code."""
    genes, lambdas = population.genes.shape[1], population.lambdas[individual]
    levels = (2**GENE_BITS - 1) / (constants.high - constants.low)
    for gene in range(genes):
        value = population.genes[individual, gene]
        level = int((value - constants.low) * levels + 0.5)
        population.codes[individual, gene] = level ^ (level >> 1)
        lambdas[gene if constants.coding == PAIR else 2 * gene + 1] = decode(
            value, constants.coding
        )
    features = len(lambdas) // 2
    for feature in range(features):
        table[feature, lane] = lambdas[2 * feature + 1] / lambdas[2 * feature]
    for rule in range(constants.rules):
        selected = population.codes[individual, genes + (rule >> 5)] >> (rule & 31) & 1
        table[features + 2 * rule, lane] = weights[rule, 0] * np.float32(selected)
        table[features + 2 * rule + 1, lane] = weights[rule, 1] * np.float32(selected)
