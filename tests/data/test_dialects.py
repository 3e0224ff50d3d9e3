"""A random table in a random dialect reads back as it was, or is refused: never as other values."""

import random
import warnings

import numpy as np
import pytest

from fuzzc.data import sources
from fuzzc.data.options import Columns
from fuzzc.data.rows import read_rows
from fuzzc.data.training import read_training
from fuzzc.errors import FuzzcError
from tests.data.support import reading_all, written
from tests.randomised import scaled, seeds

WORDS = ["pump", "left side", "süd", "a,b", "x;y", '5" , pipe', "it's", "two\nlines", "a|b", "NO"]
NAMES = ["speed", "Temp °C", "flow (l/min)", "mode", "part, kind", "load_2", "site"]


def random_column(rng, rows, mark, group):
    """Its cells and their values, of which None is missing."""
    if rng.random() < 0.3:
        words = rng.sample(WORDS, 3)
        cells = words[:2] + [rng.choice([*words, ""]) for _ in range(rows - 2)]
        return cells, [cell or None for cell in cells]
    places, top = rng.choice([0, 1, 2, 3, 3, 5]), rng.choice([1, 30, 3000, 3e6])
    low, gap = rng.choice([0, -top, top / 3]), rng.choice(["", "NA", "?", None, None])
    values = [round(rng.uniform(low, top), places) for _ in range(rows)]
    if group == "." and not places:  # 1.234 alone is no different from a decimal point
        values[rng.randrange(rows)] = 950
    cells = [f"{v:,.{places}f}".translate({ord(","): group, ord("."): mark}) for v in values]
    for row in range(rows):
        if gap is not None and values[row] != 950 and rng.random() < 0.1:
            cells[row], values[row] = gap, None
    return cells, values


def random_file(rng):
    """The file's bytes, whether it has a header, and each column's values with the labels last."""
    rows, separator, mark = rng.choice([4, 12, 60, 260]), rng.choice(",,;\t| "), rng.choice("..,")
    group = rng.choice(["", "", "", "\u00a0", "," if mark == "." else "."])
    columns = [random_column(rng, rows, mark, group) for _ in range(rng.randint(1, 5))]
    labels = ["ok", "worn", "worn", "ok"] + [rng.choice(["ok", "worn"]) for _ in range(rows - 4)]
    columns.append((labels, labels))
    quote, always, pad = rng.choice('"""\''), rng.random() < 0.3, rng.choice(["", "", " "])

    def line(cells):
        def cell(text):
            plain = not any(c in text for c in (separator, '"', "\n")) and (
                text or separator != " "
            )
            if plain and not always and quote == '"':
                return text
            return quote + text.replace(quote, 2 * quote) + quote

        return (separator + pad).join(map(cell, cells)) + trailing

    trailing = rng.choice(["", "", "", separator])
    named = rng.random() < 0.8
    lines = [line(row) for row in zip(*(cells for cells, _ in columns), strict=True)]
    if named:
        above = rng.choice([[], [], ["Readings of March", ""], ["# rate: 5 Hz", "# by: me"]])
        lines[:0] = [*above, line([*rng.sample(NAMES, len(columns) - 1), "state"])]
    if rng.random() < 0.2:
        lines.insert(rng.randrange(len(lines)), "")
    text = "\n".join(lines) + rng.choice(["", "\n", "\n\n"])
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.encode(encoding), named, [values for _, values in columns]


def values_of(features, x):
    def value(feature, reading):
        return feature.categories[int(reading)] if feature.categories else reading

    return [
        [None if np.isnan(reading) else value(feature, reading) for reading in column]
        for feature, column in zip(features, x.T, strict=True)
    ]


def check(folder, seed):
    """Whether training took the file. If so, a model that knows its columns reads it alike."""
    content, named, columns = random_file(random.Random(seed))
    path = written(folder, content)
    wanted = [[v if isinstance(v, str | None) else np.float32(v) for v in c] for c in columns[:-1]]
    try:
        data = read_training(path).data
    except FuzzcError:
        return False
    assert [data.classes[code] for code in data.y] == columns[-1], seed
    assert (data.target == "state") == named, seed
    assert values_of(data.features, data.x) == wanted, seed
    try:
        x = read_rows(reading_all(data), path)
    except FuzzcError as error:  # it streams, and so cannot wait for a later cell's proof
        assert "two ways" in str(error), seed
    else:
        assert values_of(data.features, x) == wanted, seed
    return True


@pytest.mark.parametrize("block", [sources.BLOCK_BYTES, 256])
@pytest.mark.randomised
def test_the_same_values_or_a_refusal(tmp_path, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    with warnings.catch_warnings(action="ignore"):
        taken = [check(tmp_path, block + seed) for seed in seeds(60)]
    assert sum(taken) > scaled(45)


def test_apostrophes_in_quoted_cells_do_not_pass_for_the_quote(tmp_path):
    path = written(tmp_path, b"""size,word,class\n0,w;'w,x\n1,"w""';w",y\n""")
    data = read_training(path, Columns(categorical=["word"])).data
    assert set(data.features[1].categories) == {"w;'w", "w\"';w"}


def test_spaces_that_fit_every_line_are_not_silently_passed_over_for_commas(tmp_path):
    with pytest.raises(FuzzcError, match=r"by spaces or by ','.*--separator"):
        read_training(written(tmp_path, b"0 pump ok\n1 a,b worn\n0 a,b worn\n1 a,b ok\n"))
