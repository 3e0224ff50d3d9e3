"""The C back end: a plan becomes a source file and a header that need nothing else."""

from fuzzc.compiler.c.emit import Code, Options, generate
from fuzzc.compiler.c.fixed import IntegerFormat
from fuzzc.compiler.c.header import read_interface
from fuzzc.compiler.c.syntax import default_name

__all__ = ["Code", "IntegerFormat", "Options", "default_name", "generate", "read_interface"]
