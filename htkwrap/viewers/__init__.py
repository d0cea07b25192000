"""Stimuli and tests for human lip-readers."""
