"""Verifies generated C, float or integer, on this machine and on an emulated chip.

`examine` is the way in. `header` and `interface` find the functions that the output declares.
`harness` wraps each in a loop over rows, `host` and `machines` build and run that, and `verify`
hands the results to the comparison. `names`, `integer`, `rounding` and `table` check the constants,
the int16 codes, what rounding to them costs, and a byte table. `compiled` lets Python call the
same harness.
"""
