"""Rule bases that do not come from training, and so need both a reader and parts of the learner.

`ivturs` imports the output of the IVTURS authors' program. `decision_tables` turns a table with one
rule a row into the fewest rules found, and `trained` shrinks a model that exists.
"""
