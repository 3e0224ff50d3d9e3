"""How many random cases a test tries, and from which seeds.

By default every run tries the same few. With `--hypothesis-profile=long` it tries `LONGER` times as
many, drawn from the seed in the environment variable `FUZZC_SEED`, which `conftest.py` picks.
"""

import os

import pytest
from hypothesis import settings

LONGER = 10


def _is_long():
    return settings.get_current_profile_name() == "long"


def scaled(count):
    """`count` cases, or more in the long profile."""
    return count * LONGER if _is_long() else count


def seeds(count, first=0):
    """Seeds for a test to loop over. Mark that test `randomised`."""
    first += int(os.environ["FUZZC_SEED"]) if _is_long() else 0
    return range(first, first + scaled(count))


def each_seed(count, first=0):
    """Run a test once for each `seed`."""
    cases = [pytest.param(seed, marks=pytest.mark.randomised) for seed in seeds(count, first)]
    return pytest.mark.parametrize("seed", cases)
