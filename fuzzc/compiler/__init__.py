"""From a model to source: `passes` trim its `plan`, and `c` and `onnx` generate from that."""
