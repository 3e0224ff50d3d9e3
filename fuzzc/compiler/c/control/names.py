"""How a controller's inputs, terms, levels and numbers are written in C."""

from collections.abc import Sequence

from fuzzc.compiler.c import syntax
from fuzzc.compiler.control.program import (
    ControlProgram,
)


class Names:
    def __init__(self, program: ControlProgram, prefix: str, features: Sequence[str]) -> None:
        self.program, self.prefix, self._features = program, prefix, features
        self.terms = [f"FZ_IF_{w}" for w in syntax.constants((t.name for t in program.terms), 2)]
        self.levels = [
            f"FZ_THEN_{w}" for w in syntax.constants((v.name for v in program.levels), 2)
        ]
        self.slots = dict(zip(program.terms, self.terms, strict=True))

    def feature(self, index: int) -> str:
        return f"{self.prefix}_FEATURE_{self._features[index]}"

    def number(self, value: float) -> str:
        return str(int(value)) if self.program.fixed else syntax.single(value)
