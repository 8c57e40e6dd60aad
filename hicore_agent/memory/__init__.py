"""What the agent carries from task to task: the library and the journal."""
