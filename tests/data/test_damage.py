"""A damaged table gives a result or our own error, whatever its format."""

import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzc.data.raw import read_cells
from fuzzc.data.rows import read_labelled
from fuzzc.data.training import read_training
from fuzzc.errors import FuzzcError
from fuzzc.report.training import table_summary
from tests.data.support import as_text, example_rows, read, reading_all, written
from tests.data.test_formats import VARIANTS
from tests.randomised import scaled, seeds

ROWS = [row[:3] + row[-1:] for row in [example_rows("crx")[0], *example_rows("crx")[1::60]]]
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;\"'\\{}%@?*.-\0\xff"),
    *(b"", b"\n\n", b",,", b'""', b"NA", b"inf", b"1e999", b"1,234", b"@data\n", b"9" * 5000),
    "٣é\u2028".encode(),
]
FORMATS = ["CRLF", "quotes", "title", "aligned by spaces", "semicolons and decimal commas"]
FORMATS += ["R's row names", "ARFF", "KEEL", "gzip", "xlsx", "Parquet"]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 0, 1, 1, 1, 3, 20, len(content)])
        content[start:end] = rng.choice([rng.choice(PIECES), rng.randbytes(1), content[:start]])
    return bytes(content)


def read_every_way(path, model):
    with suppress(FuzzcError):
        table = read_training(path)
        assert table.data.x.shape == (table_summary(table)["rows"], len(table.data.features))
        assert 0 <= table.data.y.min() <= table.data.y.max() < len(table.data.classes)
    with suppress(FuzzcError):
        data = read_labelled(model, path)
        assert data.x.shape == (len(data.y), len(model.features))
    with suppress(FuzzcError):
        cells = read_cells(path)
        assert {len(column) for column in cells.columns.values()} == {len(cells.lines)}


@pytest.mark.parametrize("variant", FORMATS)
@pytest.mark.randomised
def test_damaged_files(tmp_path, variant):
    model = reading_all(read(tmp_path, as_text(ROWS)).data)
    content = written(tmp_path, VARIANTS[variant](ROWS)).read_bytes()
    for seed in seeds(40):
        read_every_way(written(tmp_path, damaged(content, random.Random(seed))), model)


@settings(max_examples=scaled(150))
@given(st.lists(st.sampled_from([*PIECES, b"A1", b"class", b"1", b"2.5", b"a,b\n"]), max_size=25))
def test_arbitrary_text(tmp_path, pieces):
    model = reading_all(read(tmp_path, "A1,class\n1,a\n2,b\n").data)
    read_every_way(written(tmp_path, b"".join(pieces)), model)


WORDS = st.text("ab1 ,;\t|\"'\n", min_size=1, max_size=6).map(lambda text: f"w{text}w")


@settings(max_examples=scaled(60))
@given(
    st.lists(st.tuples(st.floats(width=32), WORDS), min_size=2, max_size=9), st.sampled_from(",;\t")
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, rows, separator):
    body = ([*row, "xy"[i % 2]] for i, row in enumerate(rows))
    text = as_text([["size", "word", "class"], *body], delimiter=separator)
    data = read(tmp_path, text, {"separator": separator}, categorical=["word"]).data
    np.testing.assert_array_equal(data.x[:, 0], np.float32([size for size, _ in rows]))
    assert [data.features[1].categories[int(code)] for code in data.x[:, 1]] == [w for _, w in rows]
