"""Verifies generated C, float or integer, on this machine and on an emulated chip."""
