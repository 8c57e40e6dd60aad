"""The reporter: a task in words, one fact a line. It never states a plan."""

import random
import re
from typing import Any

from hicore_bench.tasks.catalogue import get_task
from hicore_bench.tasks.spec import START_ROOM, TaskSpec

# One for each letter that a map can use.
ROOM_NAMES = (
    *("attic", "bakery", "bedroom", "cellar", "chapel", "clinic", "foyer", "gallery", "garage", "garden", "gym"),
    *("hall", "kitchen", "lab", "library", "lobby", "lounge", "nursery", "office", "pantry", "porch", "shed"),
    *("stable", "study", "vault", "workshop"),
)

AGENT_FACT = "The agent is in the {room}."
TARGET_FACT = "The {room} holds the target."
KEY_FACT = "The {room} holds a {colour} key."
DOOR_FACT = "The {colour} door leads from the {room} to the {beyond}."


def describe(env: Any, seed: int = 0) -> str:
    """The report of an env's task, or of a task given by name: how things stand when an episode starts.

    The seed draws the rooms' names and the order of the lines, so that neither gives the solution away.
    """
    task = get_task(env) if isinstance(env, str | TaskSpec) else env.unwrapped.task
    generator = random.Random(f"{task.id} {seed}")
    names = dict(zip(task.rooms, generator.sample(ROOM_NAMES, len(task.rooms)), strict=True))
    facts = [AGENT_FACT.format(room=names[START_ROOM]), TARGET_FACT.format(room=names[task.target_room])]
    facts += [KEY_FACT.format(room=names[room], colour=colour) for colour, room in task.keys.items()]
    facts += [
        DOOR_FACT.format(colour=colour, room=names[room], beyond=names[beyond])
        for colour, (room, beyond) in task.doors.items()
    ]
    generator.shuffle(facts)
    return "\n".join(facts)


def read_fact(template: str, fact: str) -> re.Match[str] | None:
    """The parts of a report's line by name, if it has this form."""
    return re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>\\w+)", template), fact)
