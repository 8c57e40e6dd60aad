"""From a report to goals: the prompt, the planner and its controls."""
