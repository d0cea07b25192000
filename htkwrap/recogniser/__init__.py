"""Training and testing a recogniser, written once above the engines."""
