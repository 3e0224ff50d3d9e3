"""Learn a model from a dataset. `pipeline.train` is the way in, and runs the stages in order.

Three packages hold the methods. `ivturs` is the published fuzzy rule learner, `refinement` is the
penalised logistic regression that turns its rules into a few accurate ones, and `rrc` is the
published minimizer of rule bases. `decision` then sets an alarm's threshold, if one is asked for.

The files beside them prepare rows (`rows`, `weights`, `ranges`, `dependence`, `folds`), finish a
model (`terms`, `selection`, `calibration`, `shortfalls`), or support the Numba kernels (`kernels`,
`simd`, `algebra`). The same rows give the same model on any number of threads.
"""
