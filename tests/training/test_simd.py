import numpy as np

from fuzzc.training.kernels import kernel
from fuzzc.training.simd import LANES, exp2, load, log2, rough_exp2, store


@kernel
def tabulate(x, out):
    for at in range(0, len(x), LANES):
        store(out, at, rough_exp2(load(x, at)))
        store(out, len(x) + at, exp2(load(x, at)))
        store(out, 2 * len(x) + at, log2(exp2(load(x, at))))


def test_powers_and_logarithms_are_as_good_as_they_say():
    x, out = np.linspace(-20, 20, 8000, dtype=np.float32), np.empty((3, 8000), np.float32)
    tabulate(x, out)
    np.testing.assert_allclose(out[0], 2.0 ** x.astype(float), rtol=1.1e-4)
    np.testing.assert_allclose(out[1], 2.0 ** x.astype(float), rtol=3e-7)
    np.testing.assert_allclose(out[2], x, atol=2e-6)
    tabulate(np.full(8000, -1e9, np.float32), out)
    assert not out[:2].any()
