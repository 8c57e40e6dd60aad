"""What the planner says to the model, and which replies a constrained model can choose from."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from hicore_agent.llm.chat import Grammar, Message
from hicore_agent.planning.experience import Experience
from hicore_agent.planning.feedback import TARGET, Feedback
from hicore_agent.planning.goals import KEEP, MAX_REWARD, VERIFIERS, Goal
from hicore_bench.tasks.reporter import AGENT_FACT, DOOR_FACT, KEY_FACT, TARGET_FACT, read_fact

REFLECTION = "Reflection:"
STUCK_AT = "The agent is stuck at"

_VERIFIER_LIST = "\n".join(f"{name}(colour): {verifier.meaning}" for name, verifier in VERIFIERS.items())
_GOAL_FORM = (
    f'Write each goal as "Prior goal: text; verifier; reward", with a reward above 0 and at most {MAX_REWARD:g}. '
    "The agent does a prior goal before the goals above it."
)
_SYSTEM = f"""\
You plan goals for an agent that must reach a target behind locked doors. A key opens the door of its own colour, \
and the agent carries one key at a time. Some keys and doors lead nowhere.
Think backwards from the target, step by step, quoting one fact of the report a line. To enter a room, find the door \
that leads to it. To open a door, the agent needs its key, and must enter the key's room and the door's room. \
Then give each key and door that you quoted its goal.
{_GOAL_FORM} The verifiers are:
{_VERIFIER_LIST}"""

# Each is a report, and the lines that solve it. Their rooms are in no real report.
_EXAMPLES = (
    (
        (
            KEY_FACT.format(room="barn", colour="red"),
            DOOR_FACT.format(colour="blue", room="yard", beyond="tower"),
            TARGET_FACT.format(room="mill"),
            DOOR_FACT.format(colour="grey", room="yard", beyond="barn"),
            AGENT_FACT.format(room="yard"),
            KEY_FACT.format(room="yard", colour="blue"),
            DOOR_FACT.format(colour="red", room="yard", beyond="mill"),
            KEY_FACT.format(room="yard", colour="grey"),
        ),
        (2, 6, 0, 3, 7, 4),
    ),
    (
        (
            DOOR_FACT.format(colour="yellow", room="cave", beyond="inn"),
            KEY_FACT.format(room="dock", colour="green"),
            DOOR_FACT.format(colour="purple", room="inn", beyond="forge"),
            KEY_FACT.format(room="inn", colour="purple"),
            TARGET_FACT.format(room="forge"),
            KEY_FACT.format(room="cave", colour="red"),
            DOOR_FACT.format(colour="green", room="dock", beyond="cave"),
            AGENT_FACT.format(room="dock"),
            KEY_FACT.format(room="cave", colour="yellow"),
        ),
        (4, 2, 3, 0, 8, 6, 1, 7),
    ),
)


class Failure(NamedTuple):
    """A plan that didn't reach the target: the model's words, and how training went."""

    reasoning: str
    feedback: Feedback
    repeated: bool = False  # the plan before it had the same goals


def goal_of(fact: str) -> Goal | None:
    """The goal that goes with a key's or a door's line of the report."""
    if key := read_fact(KEY_FACT, fact):
        return Goal.plain("has_key", key["colour"])
    if door := read_fact(DOOR_FACT, fact):
        return Goal.plain("door_open", door["colour"])
    return None


def _step(fact: str) -> str:
    """A line of reasoning. It depends on this one fact, so it says nothing of the order.

    The lead-in splits a hard choice (which fact?) into two easy ones (a room or a key? which?).
    """
    if door := read_fact(DOOR_FACT, fact):
        return f"I need to enter the {door['beyond']}. {fact} It needs the {door['colour']} key."
    if key := read_fact(KEY_FACT, fact):
        return f"I need the {key['colour']} key. {fact}"
    if agent := read_fact(AGENT_FACT, fact):
        return f"I need to enter the {agent['room']}. {fact}"
    return fact


def _conclusions(facts: Sequence[str]) -> dict[str, str]:
    return {_step(fact): f"Prior goal: {goal}" for fact in facts if (goal := goal_of(fact))}


def conversation(report: str, experiences: Sequence[Experience], failure: Failure | None) -> tuple[Message, ...]:
    """What changes least comes first, so that a local model reads only what is new."""
    earlier = "".join(
        f"An earlier task:\n{experience.report}\nIts plan worked. {experience.feedback}\n\n"
        for experience in experiences
    )
    messages = [Message("system", _SYSTEM)]
    for facts, lines in _EXAMPLES:
        quoted = [facts[line] for line in lines]
        messages += [
            Message("user", "\n".join(["Report:", *facts])),
            Message("assistant", "\n".join([*map(_step, quoted), *_conclusions(quoted).values()])),
        ]
    messages.append(Message("user", f"{earlier}Report:\n{report}"))
    if not failure:
        return tuple(messages)
    request = (
        f"That plan failed. {failure.feedback} {STUCK_AT} {_steepest_fall(failure.feedback)}.\n"
        f'Say why in a line that starts with "{REFLECTION}". Then plan again, or write "{KEEP}" and add the goals '
        "that it lacks."
    )
    return (*messages, Message("assistant", failure.reasoning or "..."), Message("user", request))


def _steepest_fall(feedback: Feedback) -> str:
    falls = [before - rate for before, rate in pairwise([1.0, *feedback.rates.values()])]
    return list(feedback.rates)[falls.index(max(falls))]


def repair_request(problem: str) -> Message:
    return Message("user", f"{problem} Write the whole plan again, as in the example. {_GOAL_FORM}")


def grammar(report: str, failure: Failure | None) -> Grammar:
    """Any of the report's keys and doors, in any order, from the target's line to the agent's."""
    facts = report.splitlines()
    start = next(fact for fact in facts if read_fact(AGENT_FACT, fact))
    target = next(fact for fact in facts if read_fact(TARGET_FACT, fact))
    openings = [target]
    if failure:
        openings = [f"{REFLECTION} {STUCK_AT} {TARGET}, so I plan again.\n{target}"]
        for fact in facts:
            if (goal := goal_of(fact)) and (thing := read_fact(KEY_FACT, fact) or read_fact(DOOR_FACT, fact)):
                reason = f"{STUCK_AT} {goal.call}. For that it must be in the {thing['room']}."
                openings.append(f"{REFLECTION} {reason}\n{KEEP}")
    return Grammar(tuple(openings), _conclusions(facts), _step(start))
