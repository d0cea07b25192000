"""The Python interface: each command as a function."""
