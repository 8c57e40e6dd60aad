import gymnasium as gym
import numpy as np
import pytest
from minigrid.wrappers import RGBImgPartialObsWrapper

from hicore_bench import HiCoreError, action_masks, solve
from hicore_bench.envs import pixels


@pytest.mark.parametrize("task", ["Task4", "Decoy4"])
def test_frames_are_minigrids_own_and_read_back_as_the_view(task):
    ours, view = (gym.make(f"HiCore/{task}-v0", obs=obs) for obs in ("pixels", "minigrid"))
    theirs = RGBImgPartialObsWrapper(view)
    for env in (ours, theirs):
        env.reset(seed=0)
    for action in solve(ours):
        frame, drawn = ours.step(action)[0], theirs.step(action)[0]["image"]
        assert (frame == drawn).all()
        assert (pixels.read_pixels(frame[None])[0] == view.unwrapped.gen_obs()["image"]).all()
        assert (action_masks(frame) == ours.unwrapped.action_masks()).all()


def test_every_second_pixel_tells_all_tiles_apart():
    tiles = pixels._tiles().view(np.uint8).reshape(-1, pixels.TILE, pixels.TILE, 3)
    assert len(np.unique(tiles[:, 1::2, 1::2], axis=0)) == len(tiles) == 4 + 6 + 12 + 7


def test_other_pictures_are_not_guessed_at():
    with pytest.raises(HiCoreError, match="can't be read"):
        action_masks(np.full(pixels.SHAPE, 200, np.uint8))
