"""Conditions and splits become keyed jobs, and their records become one table of scores."""
