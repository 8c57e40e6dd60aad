"""The built-in networks, and how a setting names a network."""
