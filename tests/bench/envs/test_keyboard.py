import pygame
import pytest

from hicore_bench import solve
from hicore_bench.cli.main import main
from hicore_bench.envs.single import HiCoreEnv

KEYS = [pygame.K_LEFT, pygame.K_RIGHT, pygame.K_UP, pygame.K_TAB, pygame.K_SPACE]


@pytest.mark.parametrize(
    "last", [pygame.event.Event(pygame.QUIT), pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)]
)
def test_the_shown_level_can_be_won_by_keyboard(last, monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = HiCoreEnv("Decoy1")
    env.reset(seed=3)
    route = solve(env)
    pygame.display.init()
    for key in [pygame.K_LEFT, pygame.K_BACKSPACE, pygame.K_a, *(KEYS[action] for action in route)]:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    pygame.event.post(last)
    assert main(["show", "Decoy1", "--seed", "3", "--play"]) == 0
    assert f"You reached the target after {len(route)} steps of 48" in capsys.readouterr().out
    assert not pygame.display.get_init()


def test_without_a_screen_playing_is_refused(monkeypatch, capsys):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    assert main(["show", "Decoy1", "--play"]) == 2
    assert "needs a screen" in capsys.readouterr().err
