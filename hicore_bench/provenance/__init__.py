"""What produces a run: the user's code, however it is imported, and the software round it."""
