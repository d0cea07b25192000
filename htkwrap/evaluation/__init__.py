"""Counting errors at each level, and the intervals and tests of the counts."""
