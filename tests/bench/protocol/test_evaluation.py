import random

import numpy as np
import pytest
import torch

from hicore_bench import HiCoreError, solve
from hicore_bench.protocol.evaluation import Evaluator
from hicore_bench.sim.levels import EVALUATION_LEVELS
from hicore_bench.tasks.catalogue import TASKS
from tests.support import Wanderer, measured


def moody_solver(grids):
    """Deterministic: it solves the levels whose target is in the upper half, and spins in the others."""
    return [solve(grid)[0] if 8 in grid[:, :5, 0] else 0 for grid in grids]


def test_a_deterministic_policy_scores_the_same_at_any_batch_size():
    levels = EVALUATION_LEVELS[:12]
    whole, *parts = (
        np.concatenate(
            [Evaluator(TASKS["Task1"], "grid", levels[i : i + size]).play(moody_solver)[0] for i in range(0, 12, size)]
        )
        for size in (12, 5, 1)
    )
    assert set(whole) == {0, 1}
    assert all(np.array_equal(whole, part) for part in parts)


def test_a_score_is_the_return_over_the_solvers():
    lengths, waited = [], []

    def slow_solver(grids):
        lengths[:] = lengths or [len(solve(grid)) for grid in grids]
        waited.append(True)
        return [4 if len(waited) <= 10 else solve(grid)[0] for grid in grids]

    scores, _ = Evaluator(TASKS["Task1"], "grid").play(slow_solver)
    assert scores == pytest.approx([(1 - 0.9 * (n + 10) / 256) / (1 - 0.9 * n / 256) for n in lengths])


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda _: 0, "Expected 100 actions"),
        (lambda _: np.full(100, np.nan), "must be integers"),
        (lambda _: np.full(100, 5), "Action 5"),
        (np.zeros(3), "must return a function"),
    ],
)
def test_a_faulty_policy_is_named(policy, message):
    with pytest.raises(HiCoreError, match=message):
        Evaluator(TASKS["Task1"], "features").evaluate(policy)


def test_evaluation_leaves_the_global_random_states_as_they_were(run):
    draws = {True: [], False: []}

    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()

    class Drawing(Wanderer):
        def __init__(self, seed, noisy):
            self.noisy = noisy

        def learn(self, task):
            env = task.make_env(100)
            env.reset()
            while task.steps_left:
                env.step([0] * 100)
                draws[self.noisy].append(draw())

        def policy(self, task):
            if self.noisy:
                draw()

    for noisy in draws:
        run(Drawing, settings={"noisy": noisy})
    assert draws[True] == draws[False]
    assert len(set(draws[True])) == 40


def test_evaluation_uses_the_sparse_reward_and_the_same_levels_for_all(run):
    first, second = run("solver", reward="shaped", seeds=[10, 11])["runs"]
    assert first["scores"] == second["scores"] == [[None, None], [1, None], [1, 1]]


def test_validation_uses_other_levels(run):
    usual, tuning = run(Wanderer), run(Wanderer, validation=True)
    assert measured(usual) != measured(tuning)
    assert "scored on the validation levels" in tuning["unofficial_because"]
