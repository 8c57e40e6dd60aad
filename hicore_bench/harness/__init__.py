"""The protocol: counting, evaluation, metrics and the run folder."""
