"""The compiler: a model goes in, and C source or an ONNX graph comes out.

    model ─ passes.py → plan ─ lowering.py → program ─ nesting.py, quantising.py → c/ | onnx/

There are two intermediate representations. The plan (plan.py) still speaks of the model's own
terms, and is where the IVTURS paper's three optimisations are made. The program (program.py) is
plain arithmetic: trapezoids, products and a sparse matrix of weights. Further passes nest its rules
under comparisons and convert its numbers to fixed point. The back ends then choose how to express
it in their target.

A model of recordings also has a front end (front_end.py), which computes the inputs from samples. A
controller has its own program and passes, in control/. Nothing here runs a C compiler or checks an
output; that is the job of `fuzzc.verification`.
"""
