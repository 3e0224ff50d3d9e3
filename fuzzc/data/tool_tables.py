"""A design tool's own table: a controller's inputs, and the outputs that the tool gave for them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.columns import read_whole
from fuzzc.data.options import Data
from fuzzc.data.roles import columns_of
from fuzzc.data.rows import used_columns
from fuzzc.data.sources import open_table
from fuzzc.model.control import control_of
from fuzzc.model.types import Feature, Model


@dataclass(frozen=True, eq=False)
class ToolTable:
    source: str
    x: NDArray[np.float64]
    y: dict[int, NDArray[np.float64]]
    """The outputs that have a column, by their index."""
    lines: NDArray[np.intp]


def read_tool_table(model: Model, data: Data) -> ToolTable:
    """Columns are found by name, or in a table with no header are the inputs and then the
    outputs."""
    count, outputs = len(model.features), [Feature(o.name) for o in control_of(model).outputs]
    with open_table(data) as table:
        if not table.named and len(table.names) not in (count, count + len(outputs)):
            cause = f"the model has {count} inputs and {len(outputs)} outputs"
            raise table.error(f"its {len(table.names)} columns have no names, and {cause}")
        found = columns_of([*model.features, *outputs], table) if table.named else table.names
        inputs = used_columns(model, table, found)
        stated = {index: name for index, name in enumerate(found[count:]) if name}
        whole = read_whole(table, dict.fromkeys([*inputs.values(), *stated.values()], True))
    columns = {name: np.asarray(whole.checked(name)) for name in whole.names}
    x = np.zeros((len(whole.lines), count))
    for index, name in inputs.items():
        x[:, index] = columns[name]
    return ToolTable(table.source, x, {i: columns[name] for i, name in stated.items()}, whole.lines)
