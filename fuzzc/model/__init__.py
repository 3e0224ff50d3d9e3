"""The model: what it is, how it is saved, and what it predicts.

A model is a fuzzy rule base. Each feature has terms, which are membership functions such as "high".
A rule multiplies the degrees of its terms and votes for classes, and the largest sum of votes wins.
Training and the importers make a model; the compiler and verification both start from one.

- `types` holds the frozen records, and `file` and `schema` their JSON.
- `reference` defines a prediction in plain NumPy. Every compiled output is held to it.
- `interface` and `identity` tell whether one model can take another's place.
- `windows` and `bank` add the features of sensor recordings, and `control` and the files named
  after it add Mamdani and Sugeno controllers.
"""
