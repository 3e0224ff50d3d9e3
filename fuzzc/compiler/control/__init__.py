"""The passes for controllers: a Mamdani or Takagi-Sugeno model becomes a lowered program.

`lowering.py` makes the program that `program.py` defines. `stretches.py` finds closed forms for
defuzzification, `nesting.py` lets a row skip the rules that cannot fire, and `quantising.py`
converts the numbers to fixed point. `passes.py` says which of these each target gets.

A classifier's program cannot serve here, because its rules are products alone and its votes are
sums. A controller's rules are expressions in any t-norm and t-conorm, and its outputs are
defuzzified.
"""
