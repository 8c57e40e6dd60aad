"""What a run leaves on disk, and what it records of the code that made it."""
