"""The baselines, with a floor and a ceiling."""
