"""Jinja templates. They lay out text and decide nothing."""
