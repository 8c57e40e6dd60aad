"""sb3-contrib's MaskablePPO, which never tries an action that would do nothing. A fresh model for each task.

hicore evaluate --agent examples/maskable_ppo.py:Masked --reward shaped --steps 500000 --seeds 0
"""

from sb3_contrib import MaskablePPO

from hicore_bench import Task, action_masks


class Masked:
    def __init__(self, seed: int, learning_rate: float = 2e-3) -> None:
        self.settings = {"seed": seed, "learning_rate": learning_rate, "device": "cpu"}
        self.models: dict[int, MaskablePPO] = {}

    def learn(self, task: Task) -> None:
        # In training the masks come from the env.
        model = MaskablePPO("MlpPolicy", task.make_sb3_env(64), n_steps=64, batch_size=512, n_epochs=4, **self.settings)
        self.models[task.index] = model
        model.learn(task.steps)

    def policy(self, task: Task):
        if (model := self.models.get(task.index)) is None:
            return None
        # In evaluation there is no env, so they are read off the observations.
        return lambda observations: model.predict(observations, action_masks=action_masks(observations))[0]
