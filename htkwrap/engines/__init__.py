"""The Engine protocol and its two implementations."""
