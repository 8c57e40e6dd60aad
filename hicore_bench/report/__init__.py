"""`hicore report`: runs compared in a page, figures and tables. The leaderboard draws with the same parts."""
