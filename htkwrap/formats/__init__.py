"""Files <-> plain values."""
