import numpy as np
from mine_helper import PREFERENCES

from hicore_bench import action_masks


class Agent:
    def __init__(self, seed):
        self.total = 0

    def learn(self, task):
        env = task.make_env(10)
        env.reset()
        while task.steps_left >= 10:
            self.total += int(np.count_nonzero(env.step(np.random.randint(5, size=10))[0]))

    def policy(self, task):
        generator = np.random.default_rng(self.total)
        return lambda seen: (action_masks(seen) * generator.random((100, 5)) * PREFERENCES).argmax(1)

    def save(self, folder):
        (folder / "total.txt").write_text(str(self.total))

    def load(self, folder):
        self.total = int((folder / "total.txt").read_text())
