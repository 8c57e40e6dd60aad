"""The `hicore` command."""
