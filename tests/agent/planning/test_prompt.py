from itertools import permutations

import pytest

from hicore_agent.llm.remote import RemoteModel
from hicore_agent.memory.journal import Attempt, Entry
from hicore_agent.planning import prompt
from hicore_agent.planning.controls import CONTROLS
from hicore_agent.planning.feedback import Feedback
from hicore_agent.planning.goals import parse_goals
from hicore_agent.planning.plan import Plan, Question
from hicore_agent.planning.planner import ModelPlanner
from hicore_bench import describe
from hicore_bench.tasks.catalogue import TASKS
from tests.stub_server import completion, written
from tests.support import plan_of


def replies(grammar, written=()):
    choices = grammar.choices(list(written))
    return [reply for choice in choices for reply in replies(grammar, (*written, choice))] if choices else [written]


def test_the_grammar_allows_every_order_and_subset_of_the_goals():
    everything = replies(prompt.grammar(describe("Task2", 10), None))
    plans = {tuple(goal.call for goal in parse_goals("\n".join(reply))) for reply in everything if len(reply) > 2}
    calls = ["has_key(blue)", "door_open(blue)", "has_key(yellow)", "door_open(yellow)"]
    assert plans == {order for count in (1, 2, 3, 4) for order in permutations(calls, count)}


def test_a_line_of_the_grammar_depends_on_its_own_fact_alone():
    facts = describe("Decoy4", 10).splitlines()
    whole = prompt.grammar("\n".join(facts), None)
    ends = [fact for fact in facts if not prompt.goal_of(fact)]
    alone = [prompt.grammar("\n".join([fact, *ends]), None).lines for fact in facts if fact not in ends]
    assert [{line: goal} for line, goal in whole.lines.items()] == alone


FAILURE = prompt.Failure(
    written("+yellow yellow"), Feedback(9, {"has_key(yellow)": 0.9, "door_open(yellow)": 0.1, "target": 0.0}, 0.0)
)


def test_the_model_is_told_where_the_agent_is_stuck_and_chooses_what_to_blame():
    report = describe("Task2", 10)
    *_, last_plan, request = prompt.conversation(report, [], FAILURE)
    assert last_plan.content == FAILURE.reasoning
    assert f"{FAILURE.feedback} The agent is stuck at door_open(yellow)." in request.content
    assert len(prompt.grammar(report, FAILURE).openings) == 5


@pytest.mark.parametrize(
    ("reply", "plan"),
    [
        (f"Reflection: Blue first.\nI keep my last plan.\nPrior {written('blue')}", "blue +yellow yellow"),
        (f"I keep my last plan. {written('blue')}", "+yellow yellow blue"),
        (f"**I keep my last plan** and add:\nPrior {written('yellow')}", "yellow +yellow"),
        (f"Reflection: All wrong.\n{written('+blue blue')}", "+blue blue"),
        (f"<think>I keep my last plan.\n{written('red')}</think>{written('blue')}", "blue"),
    ],
)
def test_a_new_plan_holds_the_last_one_only_where_the_model_says_so(server, reply, plan):
    server.answers = [completion(reply)]
    planner = ModelPlanner(RemoteModel("stub"))
    assert planner.plan(Question(describe("Task2", 10), failure=FAILURE)).goals == plan_of(plan)


def test_a_goal_inside_a_reflection_goes_back_to_the_model(server):
    server.answers = [completion(f"Reflection: Drop {written('red')}\n{written('blue')}"), completion(written("blue"))]
    plan = ModelPlanner(RemoteModel("stub")).plan(Question(describe("Task2", 10), failure=FAILURE))
    assert (plan.goals, len(plan.exchanges)) == (plan_of("blue"), 2)


def test_a_replan_that_changed_nothing_is_not_asked_for_again_in_the_same_way(server, services):
    planner, entry = ModelPlanner(RemoteModel("stub")), Entry("HiCore/Task2-v0", "stub", describe("Task2", 10), {})
    for _ in range(3):
        entry.ask(planner, services.library(), 10, tuple).feedback = FAILURE.feedback
    assert [request["temperature"] for request in server.requests] == [0, 0, 0.7]


@pytest.mark.parametrize(
    ("rates", "returns"), [((0.7, 0.2), True), ((0.7, None), True), ((0.7, 0.65), False), ((0, None), False)]
)
def test_an_earlier_plan_returns_only_if_it_did_clearly_better(rates, returns):
    plans = [Plan(plan_of("blue")), Plan(plan_of("red"))]
    feedbacks = [None if rate is None else Feedback(9, {"target": rate}, 0) for rate in rates]
    entry = Entry("HiCore/Task2-v0", "stub", "", {}, list(map(Attempt, plans, (0, 1), feedbacks)))
    assert entry.better_plan() == (plans[0] if returns else None)


def test_the_controls():
    question = Question(describe("Task3", 10))
    oracle, all_goals = (CONTROLS[name].plan(question) for name in ("oracle", "all-goals"))
    assert [goal.colour for goal in oracle.goals] == ["green", "green", "red", "red", "yellow", "yellow"]
    assert set(all_goals.goals) == set(oracle.goals)
    places = [question.report.index(" ".join(goal.text.split()[-2:])) for goal in all_goals.goals]
    assert places == sorted(places)
    assert not oracle.exchanges and not all_goals.exchanges


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_oracle_reads_the_solution_off_the_report(task):
    goals = CONTROLS["oracle"].plan(Question(describe(task, 10))).goals
    assert goals == plan_of(" ".join(f"+{colour} {colour}" for colour in task.needed_colours))
