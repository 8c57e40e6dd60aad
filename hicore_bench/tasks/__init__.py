"""Tasks and sequences, as data."""
