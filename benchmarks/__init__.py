"""Measurements of fuzzc beside its peers. docs/figures.md gives their results and commands.

`python -m benchmarks.data` writes the public tables, and `benchmarks.headline` prints the README's
table. Every module with a `main` is such a command, takes --help, and prints Markdown tables.
The other modules are what they share:

tables         the suites and their folds
cache          fitted models and built programs, kept between runs
peers          the other learners
programs       a model as C, and its cost on an emulated chip
peer_programs  the other learners as C
peer_budgets   the size of each that does best in a budget of flash
paper_loop     the paper's own inference as C
processes      fuzzc in a process of its own, and made-up inputs of any size
pictures       the charts in docs/
"""
