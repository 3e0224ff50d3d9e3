"""Runs a generated output and compares its results with the reference's (differential testing).

A model and a C or ONNX file go in. Out come `Findings`, or a `VerificationError` that shows the
first wrong row. The output is known only as its callers know it, by its header or its tensors, and
nothing here imports the compiler, so a fault there cannot hide itself.

- `rows` makes test rows from the model, `tolerance` and `ceiling` say how far float and integer
  code may be off on them, and `compare` judges the results.
- `c` and `onnx` run a classifier, `streams` a model of recordings, and `controllers` a controller.
- `chips` runs C in an emulator, and `bounds` finds its worst case from the machine code.
"""
