"""The mission of Minigrid's observations, which is the same for every task."""

from gymnasium import Space

MISSION = "use a matching key to unlock a door and reach the goal"  # only words that Minigrid's wrappers know


def _mission() -> str:
    return MISSION


def mission_space() -> Space:
    from minigrid.core.mission import MissionSpace  # importing Minigrid loads pygame

    return MissionSpace(mission_func=_mission)
