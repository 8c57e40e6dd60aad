"""`python -m hicore_bench.evaluate` is `hicore evaluate`."""

import sys

from hicore_bench.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
