"""Utterances, their words and pronunciations, splits, and the synthetic corpus."""
