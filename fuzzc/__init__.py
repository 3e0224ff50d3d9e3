"""Learn a few readable fuzzy rules from a table and compile them to verified C or ONNX."""
