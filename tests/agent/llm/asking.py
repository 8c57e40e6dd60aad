"""One question for the stub server, and its right answer."""

from hicore_agent.llm.cache import ReplyCache
from hicore_agent.llm.remote import RemoteModel
from hicore_agent.planning.plan import Question
from hicore_agent.planning.planner import ModelPlanner
from hicore_bench import describe

CALLS = ["has_key(blue)", "door_open(blue)"]
HALF = "Goal: Get it; has_key(blue); 0.2"
PLAN = f"{HALF}\nGoal: Open it; door_open(blue); 0.2"
DRAFT = "Goal: Perhaps this; has_key(red); 0.2\n"


def plan(model="stub", report_seed=10):
    planner = ModelPlanner(RemoteModel(model), ReplyCache(model))
    return planner.plan(Question(describe("Task1", report_seed)))


def calls(plan):
    return [goal.call for goal in plan.goals]


def assert_planned_at_first_try():
    result = plan()
    assert calls(result) == CALLS
    assert [exchange.problem for exchange in result.exchanges] == [None]
    return result.exchanges[0].reply
