name: Entries

on:
  pull_request:
    paths: ["leaderboard/entries/**", "leaderboard/reproduced/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      # The verifier comes from the base branch, and only data from the pull request.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: proposed
          persist-credentials: false
      - name: Only maintainers grant tiers
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: |
          mkdir -p base/leaderboard/reproduced proposed/leaderboard/reproduced
          diff --recursive --new-file --no-dereference --brief base/leaderboard/reproduced proposed/leaderboard/reproduced
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint base/constraints.txt ./base
      - run: hicore verify proposed/leaderboard/entries
