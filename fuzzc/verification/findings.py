"""What a verification that passed reports."""

from dataclasses import dataclass

from fuzzc.verification import chips
from fuzzc.verification.c.rounding import Rounding
from fuzzc.verification.compare import Agreement


@dataclass(frozen=True)
class Findings:
    """Each part is None, or empty, where it does not apply or was not asked for."""

    agreement: Agreement | None = None
    error_bound: float | None = None
    rounding: Rounding | None = None
    chip_agreement: Agreement | None = None
    costs: tuple[chips.Cost, ...] = ()

    @property
    def cost(self) -> chips.Cost | None:
        """That of the main function, such as `predict`."""
        return self.costs[0] if self.costs else None
