"""Goals, their verifiers, and the text that they are written in. A model's text is parsed, never executed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hicore_bench.envs.perception import Percept, perceive
from hicore_bench.sim.features import KEYS, LOCKED_DOORS
from hicore_bench.sim.state import PICKUP, TOGGLE
from hicore_bench.tasks.spec import COLOURS

DEFAULT_REWARD = 0.2
MAX_REWARD = 1.0
MAX_TEXT = 200
KEEP = "I keep my last plan."


@dataclass(frozen=True)
class Verifier:
    meaning: str
    wording: str
    check: Callable[[Percept, int], np.ndarray]
    action: int  # the one that makes it true
    objects: int  # where `features` describes the things that it is about


VERIFIERS = {
    "has_key": Verifier(
        "the agent carries that key", "Pick up the {} key", lambda seen, i: seen.carries(i), PICKUP, KEYS
    ),
    "door_open": Verifier(
        "that door is open", "Open the {} door", lambda seen, i: seen.sees_open_door(i), TOGGLE, LOCKED_DOORS
    ),
}


@dataclass(frozen=True)
class Goal:
    text: str
    verifier: str
    colour: str
    reward: float

    @classmethod
    def plain(cls, verifier: str, colour: str) -> "Goal":
        """The goal in its usual words, with the usual reward."""
        return cls(VERIFIERS[verifier].wording.format(colour), verifier, colour, DEFAULT_REWARD)

    @property
    def call(self) -> str:
        return f"{self.verifier}({self.colour})"

    def holds(self, percept: Percept) -> np.ndarray:
        return VERIFIERS[self.verifier].check(percept, COLOURS.index(self.colour))

    def __str__(self) -> str:
        return f"{self.text}; {self.call}; {self.reward:g}"


def verify(goals: Sequence[Goal], observations: Any) -> np.ndarray:
    """Whether each goal (a row) holds in each of a batch of observations (a column)."""
    percept = perceive(observations)
    holds = np.empty((len(goals), len(percept)), bool)
    for i, goal in enumerate(goals):
        holds[i] = goal.holds(percept)
    return holds


class BadReply(ValueError):
    """Why a reply holds no usable plan, in words that can go back to the model."""


_GOAL_START = re.compile(r"(prior[ _-]*(?:sub-?)?)?goal(?: \d{1,2})?:", re.IGNORECASE)
_CALL = re.compile(r"(\w+) ?\( ?(\w+) ?\)")
_NUMBER = re.compile(r"(?:reward:? ?)?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:\.? .*|\.)?", re.IGNORECASE)
_MARKUP = str.maketrans("", "", "*`\"'")


def parse_goals(reply: str) -> tuple[Goal, ...]:
    """The goals in the order that the reply gives: a "Goal" follows those above it, and a "Prior goal" precedes them.

    Prose, lists and code fences around them are passed over. KEEP ends a plan to which the rest adds.
    """
    goals: dict[str, Goal] = {}
    for part in reply.translate(_MARKUP).replace("\\_", "_").split(KEEP):
        for goal, is_prior in _written_goals(part):
            goals = {goal.call: goal} | goals if is_prior else goals
            goals[goal.call] = goal
    if not goals:
        raise BadReply("The reply has no goal.")
    return tuple(goals.values())


def _written_goals(text: str) -> list[tuple[Goal, bool]]:
    """Each goal as first written, since a closing summary may repeat them, and whether it is a prior one."""
    _, *sections = _GOAL_START.split(text)
    written: dict[str, tuple[Goal, bool]] = {}
    for prior, section in zip(sections[::2], sections[1::2], strict=True):
        line = " ".join(section.strip().partition("\n")[0].split())
        # A line that tries to be a goal must parse, or the plan would silently lose it. Others are prose.
        if ";" in line or any(name in line.lower() for name in VERIFIERS):
            goal = _parse_goal(line)
            if written.setdefault(goal.call, (goal, bool(prior)))[0].reward != goal.reward:
                raise BadReply(f"{goal.call} is in two goals with different rewards.")
    return list(written.values())


def _parse_goal(written: str) -> Goal:
    parts = [part.strip() for part in written.rsplit(";", 2)]
    if len(parts) != 3 or not parts[0]:
        raise BadReply(f"{written[:MAX_TEXT]!r} is not in the form 'text; verifier(colour); reward'.")
    if max(map(len, parts)) > MAX_TEXT:
        raise BadReply(f"A goal's text is longer than {MAX_TEXT} characters.")
    text, call, number = parts[0], _CALL.fullmatch(parts[1].lower()), _NUMBER.fullmatch(parts[2])
    if not call or call[1] not in VERIFIERS:
        raise BadReply(f"{parts[1]!r} is not a verifier. They are: {', '.join(f'{v}(colour)' for v in VERIFIERS)}.")
    colour = call[2].replace("gray", "grey")
    if colour not in COLOURS:
        raise BadReply(f"{colour!r} is not a colour. They are: {', '.join(COLOURS)}.")
    if not number or not 0 < float(number[1]) <= MAX_REWARD:
        raise BadReply(f"The reward {parts[2]!r} is not a number above 0 and at most {MAX_REWARD:g}.")
    return Goal(text, call[1], colour, float(number[1]))
