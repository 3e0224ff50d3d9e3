"""Measurements of fuzzc beside its peers. Each module is a command."""
