"""The Hi-Core agent: a language model plans goals, PPO learns them, and a library carries plans onwards."""
