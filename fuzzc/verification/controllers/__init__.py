"""Verifies a controller's C or ONNX, and holds its reference to the design tool's own table.

A controller gives numbers, and how far rounding can move them differs from row to row. So `degrees`
and `envelope` work out an interval for each output on each of the `rows`, by interval arithmetic,
and `compare` requires the code's outputs to lie in it. `c` and `onnx` run the code.
"""
