"""Wall time and peak memory of `hicore evaluate`, over all its processes, with an empty reply cache. Linux only.

python benchmarks/footprint.py --agent hicore
"""

import os
import sys
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil


def memory(root: psutil.Process) -> tuple[int, int]:
    """Proportional set sizes, which count shared pages once, and resident sets, which count them in each process."""
    proportional = resident = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            sizes = process.memory_full_info()
            proportional, resident = proportional + sizes.pss, resident + sizes.rss
    return proportional, resident


def main() -> int:
    samples, started = [], time.perf_counter()
    with TemporaryDirectory() as cache:
        arguments = [sys.executable, "-m", "hicore_bench.evaluate", *sys.argv[1:]]
        command = psutil.Popen(arguments, env=os.environ | {"HICORE_CACHE": cache})
        while command.poll() is None:
            samples.append(memory(command))
            time.sleep(2)
    proportional, resident = (max(sizes) / 1e9 for sizes in zip(*samples, strict=True))
    print(f"{time.perf_counter() - started:.0f} s; peak {proportional:.2f} GB (PSS), {resident:.2f} GB (summed RSS)")
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
