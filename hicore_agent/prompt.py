"""What the planner says to the model, and which replies a constrained model can choose from."""

import re
from collections.abc import Sequence

from hicore_agent.feedback import Feedback
from hicore_agent.goals import MAX_REWARD, VERIFIERS, Goal
from hicore_agent.library import Experience
from hicore_agent.llm.chat import Grammar, Message
from hicore_bench.reporter import AGENT_FACT, DOOR_FACT, KEY_FACT, TARGET_FACT

REFLECTION = "Reflection:"

_VERIFIER_LIST = "\n".join(f"{name}(colour): {verifier.meaning}" for name, verifier in VERIFIERS.items())
_GOAL_FORM = f'Write a goal as "Goal: text; verifier; reward", with a reward above 0 and at most {MAX_REWARD:g}.'
_SYSTEM = f"""\
You plan goals for an agent that must reach a target behind locked doors. A key opens the door of its own colour.
{_GOAL_FORM} The verifiers are:
{_VERIFIER_LIST}
Think step by step, quoting one fact of the report a line. Start in the agent's room. Quote the key that this room \
holds, then the door that this key opens, then what the next room holds, and so on until the target. \
Give each key and door its goal."""

# Its rooms are in no real report.
_EXAMPLE_SOLUTION = (
    AGENT_FACT.format(room="yard"),
    KEY_FACT.format(room="yard", colour="grey"),
    DOOR_FACT.format(colour="grey", room="yard", beyond="barn"),
    KEY_FACT.format(room="barn", colour="red"),
    DOOR_FACT.format(colour="red", room="yard", beyond="mill"),
    TARGET_FACT.format(room="mill"),
)
_EXAMPLE_REPORT = "\n".join(_EXAMPLE_SOLUTION[line] for line in (3, 5, 2, 0, 4, 1))


def _read(template: str, fact: str) -> re.Match[str] | None:
    return re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>\\w+)", template), fact)


def goal_of(fact: str) -> Goal | None:
    """The goal that goes with a key's or a door's line of the report."""
    if key := _read(KEY_FACT, fact):
        return Goal.plain("has_key", key["colour"])
    if door := _read(DOOR_FACT, fact):
        return Goal.plain("door_open", door["colour"])
    return None


def _step(fact: str) -> str:
    """A line of reasoning. It depends on this one fact, so it says nothing of the order.

    The lead-in splits a hard choice (which fact?) into two easy ones (a room or a key? which?).
    """
    if door := _read(DOOR_FACT, fact):
        lead_in = f"Use the {door['colour']} key. "
    elif contents := _read(KEY_FACT, fact) or _read(TARGET_FACT, fact):
        lead_in = f"Enter the {contents['room']}. "
    else:
        lead_in = ""
    return f"{lead_in}{fact} {goal_of(fact) or ''}".rstrip()


def conversation(report: str, experiences: Sequence[Experience], failure: Feedback | None) -> tuple[Message, ...]:
    """Experiences read as earlier turns, so each prompt extends the last, and a local model reads only what is new."""
    messages = [
        Message("system", _SYSTEM),
        Message("user", f"Report:\n{_EXAMPLE_REPORT}"),
        Message("assistant", "\n".join(map(_step, _EXAMPLE_SOLUTION))),
    ]
    outcome = ""
    for experience in experiences:
        messages += [
            Message("user", f"{outcome}Report:\n{experience.report}"),
            Message("assistant", experience.reasoning),
        ]
        outcome = f"That plan worked. {experience.feedback}\n\n"
    question = f"{outcome}Report:\n{report}"
    if failure:
        # The failed reply itself is left out: a small model would copy it.
        question += (
            f"\n\nYour last plan for this report failed. {failure}\n"
            f'Say why in a line that starts with "{REFLECTION}", then plan again from the start.'
        )
    return (*messages, Message("user", question))


def repair_request(problem: str) -> Message:
    return Message("user", f"{problem} Write the whole plan again, as in the example. {_GOAL_FORM}")


def grammar(report: str, failure: Feedback | None) -> Grammar:
    """Any of the report's keys and doors, in any order, from the agent's line to the target's."""
    facts = report.splitlines()
    start = next(fact for fact in facts if _read(AGENT_FACT, fact))
    target = next(fact for fact in facts if _read(TARGET_FACT, fact))
    openings = [start]
    if failure:
        reasons = [f"the agent got stuck at {name}, so a step before it is missing" for name in failure.rates]
        openings = [f"{REFLECTION} {reason}.\n{start}" for reason in reasons]
    return Grammar(tuple(openings), tuple(_step(fact) for fact in facts if goal_of(fact)), _step(target))
