"""Present models, predictions and scores to people.

`text` writes a model's rules for a terminal, and `training`, `evaluation`, `decision`, `diff` and
`predictions` write what their commands print. `explain` says why a row got its label. `html` fills
the templates of the review page, whose drawings `plots`, `charts` and `timeline` work out.
`control` and `control_page` do the same for controllers. Every name and label comes from a user's
file, so each output escapes it for its own medium.
"""
