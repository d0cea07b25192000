"""The reference engine: HTK's tools as subprocesses."""
