"""Measure how well a model does on rows that it has not seen.

`study` is the way in. It cross-validates training, or scores a saved model, and gathers an
`Evaluation` from the other files: accuracy and recall (`scores`), ROC curves and calibration
(`curves`), baselines, scores by group (`slices`), the cost of a failed sensor (`sensors`), whether
an alarm kept its rates (`promises`), and which rules every fold finds (`recurrence`). `effects`
takes a model's log odds apart by rule and by feature. Nothing here prints; `report` does that.
"""
