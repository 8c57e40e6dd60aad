"""The controls. They stand in the planner's place and use no model."""

import random
from dataclasses import replace

from hicore_agent.llm.chat import Reply, Request
from hicore_agent.planning.echo import Echo
from hicore_agent.planning.goals import VERIFIERS, Goal
from hicore_agent.planning.plan import Plan, Planner, Question
from hicore_agent.planning.prompt import goal_of
from hicore_bench.tasks.reporter import AGENT_FACT, DOOR_FACT, KEY_FACT, TARGET_FACT, read_fact
from hicore_bench.tasks.spec import COLOURS
from hicore_bench.tasks.unlocking import Route, fewest_doors


class OracleControl:
    """The keys and doors that the solution needs, in its order. Told no route, it takes the fewest doors."""

    def plan(self, question: Question) -> Plan:
        colours = _fewest_doors_in(question.report) if question.route is None else question.route
        return _control_plan([Goal.plain(verifier, colour) for colour in colours or () for verifier in VERIFIERS])


class AllGoalsControl:
    """Every key and door, in the report's order."""

    def plan(self, question: Question) -> Plan:
        return _control_plan([goal for fact in question.report.splitlines() if (goal := goal_of(fact))])


class EchoControl:
    """A word-matching rule that is asked exactly as a model is."""

    def plan(self, question: Question) -> Plan:
        from hicore_agent.planning.planner import ModelPlanner  # its cache needs the `agents` extra

        # Exchanges are what counts as a model's calls and tokens.
        return replace(ModelPlanner(Echo()).plan(question), exchanges=[])


class RandomChoices:
    """In place of a local model: a uniform choice of each line. It shows what the grammar alone achieves."""

    def reply(self, request: Request) -> Reply:
        generator = random.Random(repr(request))
        written: list[str] = []
        while choices := request.grammar.choices(written):
            written.append(generator.choice(choices))
        return Reply("\n".join(written))


def _fewest_doors_in(report: str) -> Route | None:
    (agent,), (target,), keys, doors = (
        [parts for fact in report.splitlines() if (parts := read_fact(template, fact))]
        for template in (AGENT_FACT, TARGET_FACT, KEY_FACT, DOOR_FACT)
    )
    doors.sort(key=lambda door: COLOURS.index(door["colour"]))  # so that ties fall as in the task itself
    return fewest_doors(
        {door["colour"]: (door["room"], door["beyond"]) for door in doors},
        {key["colour"]: key["room"] for key in keys},
        agent["room"],
        target["room"],
    )


def _control_plan(goals: list[Goal]) -> Plan:
    return Plan(tuple(goals), "\n".join(f"Goal: {goal}" for goal in goals))


ORACLE = "oracle"
_DEAF_TO_FEEDBACK: dict[str, Planner] = {ORACLE: OracleControl(), "all-goals": AllGoalsControl()}
CONTROLS: dict[str, Planner] = _DEAF_TO_FEEDBACK | {"echo": EchoControl()}


def heeds_feedback(planner: str) -> bool:
    """Whether this `--llm` could say anything new on a replan."""
    return planner not in _DEAF_TO_FEEDBACK
