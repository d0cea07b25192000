"""The Python interface, which ``htkwrap`` itself offers. Each function imports what it needs when it is called."""
