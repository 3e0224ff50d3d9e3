"""What the verification of a controller reports."""

from dataclasses import dataclass, field

from fuzzc.verification.findings import Findings


@dataclass(frozen=True)
class TableAgreement:
    """What a comparison with the design tool's table saw."""

    source: str
    rows: int
    outputs: tuple[str, ...]
    largest_difference: float


@dataclass(frozen=True)
class ControlFindings(Findings):
    output_bounds: dict[str, float] = field(default_factory=dict)
    """What integer code states as each output's error bound, in the output's units."""
    table: TableAgreement | None = None
