"""Confusions, clustering and phoneme-to-viseme maps."""
