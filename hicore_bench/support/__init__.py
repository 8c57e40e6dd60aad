"""Plumbing that knows nothing of tasks or agents."""
