"""Refinement: penalised multinomial logistic regression on rule activations, with distillation.

A rule's activation on a row is the product of its terms' membership degrees. A class's score is a
weighted sum of activations, and the softmax of the scores gives the probabilities. For a fixed set
of rules that is logistic regression, with one coefficient for each pair of a rule and a class,
which we call a vote. Its weights are fitted by Newton's method under a ridge penalty.

Choosing the rules is stepwise feature selection. Every rule, condition, term and vote has a price
in nats, which is an L0 penalty. The cost of a set of rules is its fitted loss plus its prices, and
a greedy search adds, edits and drops rules for as long as that cost falls.

Read the files from the top of this list down.

    refine          the stages, from a table to a finished model
    regression      one search on one set of rows
    regularization  how strong the ridge and the prices are for a given table
    validation      the effective sample size of a log, or of a few groups
    distillation    a kernel regression as a teacher, for soft labels and synthetic rows
    inheritance     starting from an earlier model
    flash           shrinking a finished model to a number of bytes
    search          the stepwise search
    moves           estimates of what each of the `candidates` would save
    scan            the best next condition for a rule, from the histograms of `gains` on a `grid`
    breakpoints     moving the terms' breakpoints by gradient; `rounding` shortens them
    objective       fitting a set of rules under its constraints, and its cost with `prices`
    loss            the penalised log loss, by the kernels of `likelihood`
    optimizer       Newton's method and L-BFGS within bounds
    vocabulary      the terms met so far, and the activations of their conjunctions
    axes            each feature's readings in histogram bins
    conversion      between a fit and a model; `naming` finds the words for its terms
"""
