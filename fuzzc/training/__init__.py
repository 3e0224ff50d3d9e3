"""From a dataset to a model, one stage a file or folder. `pipeline.train` runs them in order."""
