"""Playing a task in a window, with the keys of Minigrid's manual control."""

import os
from contextlib import closing

import pygame

from hicore_bench.envs.episode import Actions
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import TaskSpec

KEYS = {
    pygame.K_LEFT: Actions.left,
    pygame.K_RIGHT: Actions.right,
    pygame.K_UP: Actions.forward,
    pygame.K_TAB: Actions.pickup,
    pygame.K_PAGEUP: Actions.pickup,
    pygame.K_SPACE: Actions.toggle,
}
HELP = (
    "Left and Right turn, Up moves forward, Tab or Page Up picks up a key, and Space unlocks a door.\n"
    "Backspace starts the level again, and Escape closes the window."
)
_WAIT_MS = 100  # Ctrl-C is only noticed between waits


def play_by_keyboard(task: TaskSpec, seed: int) -> None:
    """Start on the seed's level. When an episode ends, the next level follows."""
    _require_screen()
    print(f"\n{HELP}", flush=True)
    with closing(HiCoreEnv(task, render_mode="human")) as env:
        env.reset(seed=seed)
        while (key := _next_key(env)) != pygame.K_ESCAPE:
            if key == pygame.K_BACKSPACE:
                env.reset(seed=seed)
            elif key in KEYS:
                _, reward, terminated, truncated, _ = env.step(KEYS[key])
                if terminated or truncated:
                    ending = "You reached the target" if terminated else "Time ran out"
                    steps = f"{env.step_count} steps of {env.max_steps}"
                    print(f"{ending} after {steps}, for a return of {reward:.3f}.", flush=True)
                    seed += 1
                    env.reset(seed=seed)


def _next_key(env: HiCoreEnv) -> int:
    """Closing the window counts as Escape."""
    while True:
        pygame.display.set_caption(f"{env.task.id}: step {env.step_count} of {env.max_steps}")
        event = pygame.event.wait(_WAIT_MS)
        if event.type == pygame.QUIT:
            return pygame.K_ESCAPE
        if event.type == pygame.KEYDOWN:
            return event.key
        if event.type == pygame.WINDOWEXPOSED:
            pygame.display.flip()


def _require_screen() -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise HiCoreError(f"--play needs a screen, and none could be opened: {error}.") from None
    # With no screen SDL falls back on a window that nobody sees, where we would wait for a key for ever.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.quit()
        raise HiCoreError("--play needs a screen, and this terminal has none.")
