import re
from collections import Counter

import gymnasium as gym
import pytest

from hicore_bench import describe
from hicore_bench.tasks.catalogue import TASKS
from tests.support import PAPER_TASKS


@pytest.mark.parametrize("name", PAPER_TASKS)
def test_following_the_facts_leads_to_the_target_and_uses_them_all(name):
    report = describe(gym.make(TASKS[name].id), seed=7)
    room, colours = re.search(r"The agent is in the (\w+)\.", report)[1], []
    while f"The {room} holds the target." not in report:
        colours.append(re.search(rf"The {room} holds a (\w+) key\.", report)[1])
        room = re.search(rf"The {colours[-1]} door leads from the \w+ to the (\w+)\.", report)[1]
    assert tuple(colours) == TASKS[name].needed_colours
    assert len(report.splitlines()) == 2 * len(colours) + 2


def test_neither_line_order_nor_room_names_give_the_solution_away():
    reports = [describe("Task3", seed) for seed in range(600)]
    orders = Counter(tuple(re.findall(r"(\w+) key", report)) for report in reports)
    assert len(orders) == 6
    assert min(orders.values()) > 70
    assert len({re.search(r"The (\w+) holds the target", report)[1] for report in reports}) == 26
    assert describe("Task3", 1) == reports[1]
