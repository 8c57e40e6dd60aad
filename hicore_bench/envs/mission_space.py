"""The space of the mission in Minigrid's observations, which is the same for every task."""

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers.utils import create_zero_array
from minigrid.core.mission import MissionSpace

from hicore_bench.envs.shared_strings import shareable
from hicore_bench.envs.text import MISSION


@shareable
class SharedMissionSpace(MissionSpace):
    max_length = 1024  # a wrapper may reword the mission

    @property
    def is_np_flattenable(self) -> bool:
        return True


# The space has one mission, so it flattens to no numbers, and pads a stack of frames with itself.
spaces.flatdim.register(SharedMissionSpace, lambda space: 0)
spaces.flatten_space.register(SharedMissionSpace, lambda space: spaces.Box(0, 0, (0,), np.uint8))
spaces.flatten.register(SharedMissionSpace, lambda space, mission: np.zeros(0, np.uint8))
spaces.unflatten.register(SharedMissionSpace, lambda space, numbers: MISSION)
create_zero_array.register(SharedMissionSpace, lambda space: MISSION)


def _mission() -> str:
    return MISSION


def mission_space() -> SharedMissionSpace:
    return SharedMissionSpace(mission_func=_mission)
