"""A planner on one generated task, with a perfect follower in place of the learner."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hicore_agent.memory.journal import Entry
from hicore_agent.memory.library import Library
from hicore_agent.planning.feedback import TARGET, Feedback
from hicore_agent.planning.goals import VERIFIERS, Goal
from hicore_agent.planning.plan import Planner
from hicore_agent.settings import HiCoreSettings
from hicore_bench.sim.follower import Errand, follow
from hicore_bench.sim.routes import find_route, route_doors
from hicore_bench.sim.rules import target_reward
from hicore_bench.sim.world import World
from hicore_bench.tasks.generator import generate_task
from hicore_bench.tasks.reporter import describe
from hicore_bench.tasks.spec import COLOURS, TaskSpec

LEVELS = range(20)


class Draw(NamedTuple):
    seed: int
    task: TaskSpec
    forked: bool


@dataclass(frozen=True)
class Verdict:
    task: TaskSpec
    forked: bool
    entry: Entry
    solved_at_once: bool
    solved: bool
    exact: bool


def draw_task(seed: int, with_decoys: bool) -> Draw:
    """Every third task is forked. The solution opens up to five doors, or up to four among decoys."""
    draw, forked = random.Random(seed), seed % 3 == 2
    depth = draw.randint(1 + forked, 5 - with_decoys)
    decoys = draw.randint(1, min(3, len(COLOURS) - depth)) if with_decoys else 0
    return Draw(seed, generate_task(seed, depth, decoys, forked), forked)


def try_planner(planner: Planner, draw: Draw, library: Library, settings: HiCoreSettings) -> Verdict:
    task = draw.task
    entry = Entry.start(task.id, describe(task, draw.seed), library, settings)
    outcomes: list[bool] = []
    while not outcomes or (not outcomes[-1] and entry.may_replan(settings)):
        attempt = entry.ask(planner, library, draw.seed, lambda: find_route(task))
        attempt.feedback = feedback_of(attempt.plan.goals, task)
        outcomes.append(attempt.feedback.succeeded(settings.threshold))
    entry.succeeded = outcomes[-1]
    exact = entry.succeeded and len(attempt.plan.goals) == 2 * len(route_doors(task))
    return Verdict(task, draw.forked, entry, outcomes[0], entry.succeeded, exact)


def feedback_of(goals: Sequence[Goal], task: TaskSpec) -> Feedback:
    """What an agent would be told if it did each goal in turn, by the shortest walk."""
    world = World(task)
    errands = [Errand(VERIFIERS[goal.verifier].action, COLOURS.index(goal.colour)) for goal in goals]
    achieved, returns = np.zeros(len(goals) + 1), 0.0
    for state in world.first_states(LEVELS):
        in_time = [step for step in follow(world.terrain, state, errands) if step <= task.max_steps]
        achieved[: len(in_time)] += 1
        returns += target_reward(in_time[-1], task.max_steps) if len(in_time) > len(goals) else 0.0
    rates = dict(zip([*(goal.call for goal in goals), TARGET], (achieved / len(LEVELS)).tolist(), strict=True))
    return Feedback(len(LEVELS), rates, returns / len(LEVELS))
