"""The leaderboard: entries, their verification, and the static site."""
