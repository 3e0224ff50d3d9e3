"""Reducing Rules and Conditions (RRC).

The paper's five steps are `table`, `significance`, `tree`, `search` and `covering`. `patterns`
runs them on a rule base, `guarded` takes the patterns that the data agrees with, and `exact`
minimizes a crisp decision table without changing a decision.
"""
