name: Entries

# With this trigger, GitHub runs the base branch's copy of this file, so a pull request can't drop a check.
# For the same reason, nothing from the pull request may be installed or run here: it is only read, as data.
on:
  pull_request_target:
    paths: ["leaderboard/entries/**", "leaderboard/reproduced", "leaderboard/reproduced/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      PROPOSED: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          fetch-depth: 0
      - run: git fetch --no-tags origin "$PROPOSED"
      - name: Only maintainers grant tiers
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: git diff --exit-code --stat "HEAD...$PROPOSED" -- leaderboard/reproduced
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt .
      - run: git worktree add --detach "$RUNNER_TEMP/proposed" "$PROPOSED"
      - run: hicore verify "$RUNNER_TEMP/proposed/leaderboard/entries"
