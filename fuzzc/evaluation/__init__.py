"""How well a model does: cross-validation, new rows, two baselines, and failed sensors."""
