"""How real genes stand for exponents: the paper's Eq. 11, and the four codings of section 3.3."""

from fuzzc.model.numbers import LARGEST_EXPONENT, SMALLEST_EXPONENT
from fuzzc.training.kernels import subroutine
from fuzzc.training.settings import CODINGS

PAIR, REDUCED, GALAR, MIXED, LINEAR = range(len(CODINGS))


def gene_range(coding: int) -> tuple[float, float]:
    """In every coding the middle of the range stands for an exponent of 1."""
    return (0.0, 1.0) if coding in (GALAR, MIXED) else (0.01, 1.99)


@subroutine
def decode(gene: float, coding: int) -> float:
    if coding in (PAIR, REDUCED):
        exponent = gene if gene <= 1 else 1 / (2 - gene)
    elif coding == LINEAR:
        end = SMALLEST_EXPONENT if gene <= 1 else LARGEST_EXPONENT
        exponent = 1 + (end - 1) * abs(gene - 1) / 0.99
    elif gene > 0.5:
        exponent = 1 / ((2 - 2 * gene) * (2 - 2 * gene))
    else:
        exponent = 4 * gene * gene if coding == GALAR else 2 * gene
    return min(max(exponent, SMALLEST_EXPONENT), LARGEST_EXPONENT)
