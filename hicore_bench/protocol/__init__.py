"""What a score means: a run's settings, counted steps, evaluation and the metrics."""
