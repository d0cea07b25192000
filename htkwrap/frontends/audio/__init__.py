"""Sound: its MFCCs, lined up with the pictures, and the noise that is added to it."""
