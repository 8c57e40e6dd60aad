"""Kills a command again and again, and checks what each kill leaves."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def tasks_done(out):
    records = (json.loads(path.read_text()) for path in Path(out).glob("seed-*/record.json"))
    return {record["seed"]: len(record["curves"]) for record in records}


def in_session(leader):
    found = []
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def run_and_kill(flags, out, ctrl_c, wait_for_the_moment):
    """Returns whether the command finished first. Its sequence must be Task1, Task2 and so on."""
    before, log = tasks_done(out), Path(f"{out}.log")
    with log.open("w") as errors:
        command = subprocess.Popen(
            [sys.executable, "-m", "hicore_bench.evaluate", *flags, "--out", out],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit "ignore"
        )
    try:
        wait_for_the_moment(command, log)
        if ctrl_c and command.poll() is None:
            os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        else:
            command.kill()
        status = command.wait(60)
    finally:
        command.kill()
    deadline = time.monotonic() + 30
    while left := in_session(command.pid):
        assert time.monotonic() < deadline, left
        time.sleep(0.05)

    printed, after = log.read_text(), tasks_done(out)
    assert status in ((0, 130, -signal.SIGINT) if ctrl_c else (0, -signal.SIGKILL)), printed
    assert status != 130 or "Traceback" not in printed, printed
    for seed, task in re.findall(r"seed (\d+) Task(\d): scored", printed):
        assert before.get(int(seed), 0) < int(task) <= after.get(int(seed), 0) + 1, "a finished task ran twice"
    assert all(after[seed] >= done for seed, done in before.items())
    return status == 0
