"""Reading files into plain values, and writing them."""
