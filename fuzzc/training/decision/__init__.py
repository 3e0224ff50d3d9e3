"""Set the thresholds at which a model's label changes, leaving its rules and probabilities alone.

A goal is a rate of false alarms, a recall, a cost for each kind of mistake, or a limit on the error
among the rows that are not flagged as unsure. `tune` gets scores on rows that a model did not train
on, and `thresholds` chooses the decision that meets the goal on them. `rates` defines each rate,
and `intervals` says how far it may stray on new rows.
"""
