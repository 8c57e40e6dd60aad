"""The compiled simulator: levels, rules, observations and the solver."""
