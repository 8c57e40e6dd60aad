from itertools import permutations

from hicore_agent import prompt
from hicore_agent.feedback import Feedback
from hicore_agent.goals import parse_goals
from hicore_agent.planner import CONTROLS, Question
from hicore_bench import describe


def replies(grammar, written=()):
    choices = grammar.choices(list(written))
    return [reply for choice in choices for reply in replies(grammar, (*written, choice))] if choices else [written]


def test_the_grammar_allows_every_order_and_subset_of_the_goals():
    everything = replies(prompt.grammar(describe("Task2", 10), None))
    plans = {tuple(goal.call for goal in parse_goals("\n".join(reply))) for reply in everything if len(reply) > 2}
    calls = ["has_key(blue)", "door_open(blue)", "has_key(yellow)", "door_open(yellow)"]
    assert plans == {order for count in (1, 2, 3, 4) for order in permutations(calls, count)}


def test_the_model_chooses_which_goal_to_blame():
    failure = Feedback(9, {"has_key(blue)": 1.0, "door_open(yellow)": 0.0, "target": 0.0}, 0.0)
    report = describe("Task2", 10)
    assert len(prompt.grammar(report, failure).openings) == 3
    assert str(failure) in prompt.conversation(report, [], failure)[-1].content


def test_the_controls():
    question = Question("HiCore/Task3-v0", describe("Task3", 10))
    oracle, all_goals = (CONTROLS[name].plan(question) for name in ("oracle", "all-goals"))
    assert [goal.colour for goal in oracle.goals] == ["green", "green", "red", "red", "yellow", "yellow"]
    assert set(all_goals.goals) == set(oracle.goals)
    places = [question.report.index(" ".join(goal.text.split()[-2:])) for goal in all_goals.goals]
    assert places == sorted(places)
    assert not oracle.exchanges and not all_goals.exchanges
