"""Utterances, dictionary, folds, feature transforms and the synthetic corpus."""
