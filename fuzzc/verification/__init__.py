"""Runs a generated output and holds it to the reference, knowing only its public interface."""
