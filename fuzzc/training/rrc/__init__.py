"""Reducing Rules and Conditions (RRC), a rough-set method that shortens a rule base.

The rules are written as a decision table (`table`), whose columns are ranked by their significance
(`significance`) and stacked into a prefix tree (`tree`). A depth-first search of the tree finds
patterns, which are conjunctions that cover rows of one class and none of another (`search`). A
greedy set cover then takes the most efficient of them (`covering`).

`exact` runs those five steps on a crisp decision table, and changes no decision. On fuzzy rules a
pattern is only a proposal (`patterns`). `guarded` accepts those that cost little on the training
rows, and `cautious` also spares what the rows say nothing about.
"""
