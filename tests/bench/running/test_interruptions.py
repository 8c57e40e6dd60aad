import json
import os
import random
import time
from pathlib import Path

import pytest

from tests.interruptions import run_and_kill
from tests.support import ROOT, measured

# As slow to save as to learn, and its file is wrong for a while, so that many kills land in a save.
AGENT = f"""
import sys, time
sys.path.append({str(ROOT)!r})
from tests.support import Saving

class Slow(Saving):
    def learn(self, task):
        time.sleep(0.1)
        super().learn(task)

    def save(self, folder):
        (folder / "total").write_text("0")
        time.sleep(0.1)
        super().save(folder)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_twenty_kills_at_random_moments_change_no_score(run):
    Path("slow.py").write_text(AGENT)
    expected = measured(run("slow.py:Slow", sequence="hicore4", seeds=[10, 11]))
    draw, kills, out = random.Random(0), 0, "out0"

    def moment(command, log):
        if draw.random() < 0.7:  # the others land while it starts
            while command.poll() is None and "scored" not in log.read_text():
                time.sleep(0.01)
            time.sleep(draw.uniform(0, 0.4))
        else:
            time.sleep(draw.uniform(0, 2))

    while True:
        flags = f"--agent slow.py:Slow --steps 2000 --seeds 10 11 --jobs {draw.choice([1, 2])}".split()
        wait = moment if kills < 20 else lambda command, _: command.wait(120)
        if not run_and_kill(flags, out, draw.random() < 0.5, wait):
            kills += 1
            continue
        assert measured(json.loads(Path(out, "results.json").read_text())) == expected
        if kills == 20:
            break
        out += "0"
