"""Word networks, from n-grams, grammars and lattices."""
