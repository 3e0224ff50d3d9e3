"""Refinement: rules, terms and weights chosen by penalised likelihood against a price on size."""
