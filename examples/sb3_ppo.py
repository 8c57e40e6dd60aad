"""Stock Stable-Baselines3 PPO, fine-tuned from task to task. `--set` passes arguments on to it.

hicore evaluate --agent examples/sb3_ppo.py:StockPPO --reward shaped --steps 500000 --seeds 0
"""

from stable_baselines3 import PPO

from hicore_bench import Task

DEFAULTS = {"n_steps": 64, "batch_size": 512, "n_epochs": 4, "learning_rate": 2e-3, "gamma": 0.98, "ent_coef": 0.02}


class StockPPO:
    def __init__(self, seed: int, **settings) -> None:
        self.settings = DEFAULTS | settings | {"seed": seed, "device": "cpu"}
        self.model: PPO | None = None

    def learn(self, task: Task) -> None:
        env = task.make_sb3_env(64)
        if self.model is None:
            self.model = PPO("MlpPolicy", env, **self.settings)
        else:
            self.model.set_env(env)
        # SB3 rounds up to whole rollouts, and the harness ends this call at the budget.
        self.model.learn(task.steps)

    def policy(self, task: Task):
        if self.model is None:
            return None
        return lambda observations: self.model.predict(observations)[0]
