"""Damaged files and a full disk leave finished work whole, and say what happened."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hicore_bench import HiCoreError
from tests.support import Saving, Wanderer, measured


@pytest.fixture
def halfway(run):
    """Seed 10 is finished, and seed 11 has done one task of two."""
    run(Saving, out="out")
    Path("interrupt-at-1").touch()
    with pytest.raises(KeyboardInterrupt):
        run(Saving, out="out", seeds=[11])
    return Path("out/seed-11")


def edit_record(seed_folder, **changes):
    path = seed_folder / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


DAMAGE = {
    "total is damaged": lambda seed: (seed / "after-task-1/total").write_text("7"),
    "total is missing": lambda seed: (seed / "after-task-1/total").unlink(),
    "after-task-1.total is missing": lambda seed: shutil.rmtree(seed / "after-task-1"),
    "after-task-1.json is damaged": lambda seed: (seed / "checksums/after-task-1.json").write_text(""),
    "record.json is damaged: Unterminated": lambda seed: (seed / "record.json").write_text('{"seed": 11, "sco'),
    "it is seed 3's": lambda seed: edit_record(seed, seed=3),
    "score is missing": lambda seed: edit_record(seed, scores=[[None, None]] * 2),
    "not from 0 to 1": lambda seed: edit_record(seed, curves=[[float("nan")] * 20]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_seed_is_named_and_the_remedy_works(run, halfway, cause):
    finished = Path("out/results.json").read_bytes()
    DAMAGE[cause](halfway)
    with pytest.raises(HiCoreError, match=f"{cause}.* move .*seed-11 away"):
        run(Saving, out="out", seeds=[10, 11])
    assert Path("out/results.json").read_bytes() == finished
    halfway.rename("elsewhere")
    assert measured(run(Saving, out="out", seeds=[10, 11])) == measured(run(Saving, seeds=[10, 11]))


def test_damaged_results_are_written_again_from_the_records(run):
    results = run(Wanderer, out="out")
    Path("out/results.json").write_text("{")
    assert run(Wanderer, out="out") == results == json.loads(Path("out/results.json").read_text())


@pytest.mark.parametrize("name", ["config.json", "results.json"])
def test_a_newer_format_is_refused_and_left_alone(run, name):
    run(Wanderer, out="out")
    Path("out", name).write_text('{"format": 2}')
    with pytest.raises(HiCoreError, match=f"{name} has format 2.*Upgrade"):
        run(Wanderer, out="out")
    assert Path("out", name).read_text() == '{"format": 2}'


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize(("room", "jobs"), [(100, 1), (1000, 2), (30_000, 1)], ids=["config", "log", "weights"])
def test_a_full_disk_gets_one_line_and_the_same_command_resumes(run, room, jobs):
    import resource

    expected = measured(run("ft", seeds=[10, 11, 12]))
    if room > 100:
        run("ft", out="out")
    flags = f"--agent ft --sequence hetero-l1 --steps 2000 --seeds 10 11 12 --jobs {jobs} --out out --quiet".split()
    command = subprocess.run(
        [sys.executable, "-B", "-m", "hicore_bench.evaluate", *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    (line,) = command.stderr.splitlines()
    assert (command.returncode, "Can't write to" in line, "File too large" in line) == (2, True, True)
    if room > 100:
        assert measured(json.loads(Path("out/results.json").read_text())) == expected[:1]
    assert measured(run("ft", out="out", seeds=[10, 11, 12])) == expected


def test_a_damaged_cache_of_compiled_kernels_is_compiled_again():
    script = "from hicore_bench.sim.rules import target_reward; print(target_reward(5, 10))"
    for damaged in ("*.nbi", "*.nbc", None):
        environment = os.environ | {"NUMBA_CACHE_DIR": "kernels"}
        assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "0.55\n"
        if damaged:
            (file,) = Path("kernels").rglob(damaged)
            file.write_bytes(file.read_bytes()[:40])
