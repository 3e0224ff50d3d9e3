"""Label the rows of a CSV file with ONNX Runtime. Needs only numpy and onnxruntime.

fuzzc train examples/data/penguins.csv --target species -o penguins.json
fuzzc compile penguins.json -o penguins.onnx
python examples/onnx/predict.py penguins.onnx examples/data/penguins.csv
"""

import csv
import json
import math
import sys
from pathlib import Path

import numpy as np
import onnxruntime

model, table = sys.argv[1:]
session = onnxruntime.InferenceSession(model)

# The file itself says which columns it reads, and what code each category has.
metadata = session.get_modelmeta().custom_metadata_map
features, categories = json.loads(metadata["features"]), json.loads(metadata["categories"])


def reading(name, cell):
    """NaN stands for a missing cell and for a category that the model has not seen."""
    if name in categories:
        return categories[name].index(cell) if cell in categories[name] else math.nan
    return math.nan if cell in ("", "?", "NA") else float(cell)


with Path(table).open(newline="", encoding="utf-8") as file:
    rows = [[reading(name, row[name]) for name in features] for row in csv.DictReader(file)]

labels, probabilities = session.run(["label", "probabilities"], {"X": np.array(rows, np.float32)})
for label, shares in zip(labels, probabilities, strict=True):
    print(f"{label}\t{shares.max():.3f}")
