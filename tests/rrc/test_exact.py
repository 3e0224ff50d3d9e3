"""Minimized decision tables keep every decision, and reach the known smallest covers."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.file import dumps, loads
from fuzzc.model.types import Feature
from fuzzc.training.rrc import contradictions, exact
from fuzzc.training.rrc.check import keeps
from fuzzc.training.rrc.table import ANY, MISSING, DecisionTable
from tests.randomised import seeds


def table_of(cells, decisions, sizes=None):
    cells = np.array(cells, dtype=np.int32)
    sizes = sizes or tuple((cells.max(axis=0) + 1).tolist())
    return DecisionTable(cells, np.array(decisions, dtype=np.intp), sizes)


def minimized(table):
    features = tuple(
        Feature(f"a{i}", categories=tuple(map(str, range(size))))
        for i, size in enumerate(table.sizes)
    )
    return exact.minimize_table(table, features, "class", tuple(range(table.decisions.max() + 1)))


def grid(*sizes):
    return np.array(list(itertools.product(*map(range, sizes))))


def cases(cells, sizes):
    options = [range(size) if c == ANY else [c] for c, size in zip(cells, sizes, strict=True)]
    return list(itertools.product(*options))


def predicted(model, rows):
    rows = np.array(rows)
    return reference.predict(model, np.where(rows == MISSING, np.nan, rows)).tolist()


def disagreeing(table, groups):
    pairs = (pair for rows in groups for pair in itertools.combinations(rows, 2))
    return {(a, b) for a, b in pairs if table.decisions[a] != table.decisions[b]}


def random_table(seed):
    rng = np.random.default_rng(seed)
    sizes = tuple(rng.integers(1, 4, rng.integers(1, 5)).tolist())
    cells = rng.integers(0, sizes, (rng.integers(1, 14), len(sizes)))
    for mark in (ANY, MISSING):
        cells[rng.random(cells.shape) < rng.choice([0, 0.2, 0.4])] = mark
    return table_of(cells, rng.integers(0, 3, len(cells)), sizes)


def tic_tac_toe():
    """Every board on which a game can end, and whether the first player has won."""
    squares = np.arange(9).reshape(3, 3)
    lines = [*squares.tolist(), *squares.T.tolist(), [0, 4, 8], [2, 4, 6]]

    def won(board, player):
        return any(all(board[square] == player for square in line) for line in lines)

    playing, ended = {(0,) * 9}, set()
    for turn in range(9):
        player = 1 + turn % 2
        boards = {(*b[:i], player, *b[i + 1 :]) for b in playing for i in range(9) if not b[i]}
        ended |= {board for board in boards if turn == 8 or won(board, player)}
        playing = boards - ended
    return sorted(ended), [won(board, 1) for board in sorted(ended)]


MONK = grid(3, 3, 2, 3, 4, 2)
BITS = grid(*[2] * 11)
KNOWN = {
    "monk 1": (MONK, (MONK[:, 0] == MONK[:, 1]) | (MONK[:, 4] == 0), 4, 7),
    "monk 2": (MONK, (MONK == 0).sum(axis=1) == 2, 15, 90),
    "monk 3": (
        MONK,
        (MONK[:, 4] == 2) & (MONK[:, 3] == 0) | (MONK[:, 4] != 3) & (MONK[:, 1] != 2),
        2,
        4,
    ),
    "multiplexer": (BITS, BITS[np.arange(len(BITS)), 3 + BITS[:, :3] @ [4, 2, 1]], 8, 32),
    "tic-tac-toe": (*tic_tac_toe(), 8, 24),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_concepts_come_out_as_they_are_stated(name):
    cells, decisions, rules, conditions = KNOWN[name]
    result = minimized(table_of(cells, decisions))
    assert predicted(result.model, cells) == list(decisions)
    assert (result.after.rules, result.after.conditions) == (rules, conditions)


def test_two_rules_are_found_among_a_thousand_columns():
    x = np.random.default_rng(0).integers(0, 4, (1500, 1000))
    y = (x[:, 500] < 2) & (x[:, 77] == 1) | (x[:, 900] > 0) & (x[:, 3] == 2) & (x[:, 640] < 3)
    model = minimized(table_of(x, y)).model
    assert model.used_features == (3, 77, 500, 640, 900)
    assert (model.rule_count, model.condition_count) == (2, 5)


@pytest.mark.parametrize("expanded_rows", [0, 8192])
@pytest.mark.randomised
def test_every_case_of_every_row_takes_its_majority(expanded_rows, monkeypatch):
    monkeypatch.setattr(exact, "_EXPANDED_ROWS", expanded_rows)
    monkeypatch.setattr(exact, "_STEPS", 20_000)
    for seed in seeds(120):
        table = random_table(seed)
        speakers = {}
        for row, cells in enumerate(table.cells.tolist()):
            for case in cases(cells, table.sizes):
                speakers.setdefault(case, []).append(row)
        votes = [Counter(table.decisions[rows].tolist()) for rows in speakers.values()]
        result = minimized(table)
        model = loads(dumps(result.model))
        assert predicted(model, list(speakers)) == [v.most_common(1)[0][0] for v in votes], seed
        assert disagreeing(table, result.contradictions) == disagreeing(table, speakers.values())


@pytest.mark.randomised
def test_the_symbolic_check_agrees_with_trying_every_case(monkeypatch):
    monkeypatch.setattr(exact, "_STEPS", 2000)
    outcomes = Counter()
    for seed in seeds(120):
        table = random_table(seed)
        model = minimized(table).model
        model = replace(model, rules=model.rules[len(model.rules) // 2 :])
        expected = [
            set(predicted(model, cases(cells, table.sizes))) == {decision}
            for cells, decision in zip(table.cells.tolist(), table.decisions, strict=True)
        ]
        assert keeps(model, table).tolist() == expected, seed
        outcomes.update(expected)
    assert min(outcomes[True], outcomes[False]) > 100


def test_rows_with_missing_cells_keep_their_decision_though_no_condition_holds_on_one():
    cells = [[MISSING, 0], [0, 0], [MISSING, 1], [0, 1]]
    model = minimized(table_of(cells, [1, 0, 0, 1])).model
    assert predicted(model, cells) == [1, 0, 0, 1]
    assert all(term.missing == (0, 0) for f in model.features for term in f.terms)


def test_repeats_of_an_open_row_outvote_a_row_that_its_first_agrees_with():
    model = minimized(table_of([[ANY], [ANY], [ANY], [ANY], [1]], [0, 1, 1, 1, 0], (2,))).model
    assert predicted(model, [[0], [1]]) == [1, 1]


def test_rows_of_more_cases_than_could_be_listed_are_merged():
    cells = np.full((4, 100), ANY)
    cells[:, :2] = grid(2, 2)
    result = minimized(table_of(cells, [0, 0, 1, 1], (2,) * 100))
    assert result.before == (4, 8, 1.0, 1.0)
    assert result.after == (1, 1, 0.5, 1.0)


def test_the_order_of_rows_does_not_matter():
    cells, decisions, *_ = KNOWN["monk 3"]
    forward, backward = table_of(cells, decisions), table_of(cells[::-1], decisions[::-1])
    assert minimized(forward).model == minimized(backward).model


def test_noise_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(exact, "MAX_RULES_TIMES_ROWS", 256 * 20)
    monkeypatch.setattr(exact, "_STEPS", 2000)
    cells = grid(*[2] * 8)
    with pytest.raises(FuzzcError, match="more than 20 rules"):
        minimized(table_of(cells, cells.sum(axis=1) % 2))


def test_contradictions_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(contradictions, "MAX_PIECES", 1000)
    cells = np.where(np.eye(40, dtype=bool), 1, ANY)
    with pytest.raises(FuzzcError, match="contradict each other in more than 1,000 ways"):
        minimized(table_of(cells, np.arange(40) % 2))
