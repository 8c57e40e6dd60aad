"""sb3-contrib's RecurrentPPO on Minigrid's partial view: a policy that keeps state.

hicore evaluate --agent examples/recurrent_ppo.py:Recurrent --reward shaped --steps 50000 --seeds 0
"""

from sb3_contrib import RecurrentPPO

from hicore_bench import Task


class Recurrent:
    obs = "minigrid"

    def __init__(self, seed: int, memory_size: int = 64) -> None:
        self.settings = {"seed": seed, "policy_kwargs": {"lstm_hidden_size": memory_size}, "device": "cpu"}
        self.settings |= {"learning_rate": 3e-3, "n_epochs": 4, "gamma": 0.95, "ent_coef": 0.01}
        self.model: RecurrentPPO | None = None

    def learn(self, task: Task) -> None:
        env = task.make_sb3_env(32)  # it gives the view's image alone
        self.model = self.model or RecurrentPPO("MlpLstmPolicy", env, n_steps=16, batch_size=256, **self.settings)
        self.model.set_env(env)
        self.model.learn(task.steps)

    def policy(self, task: Task):
        # Each evaluation asks for a new policy and starts all its episodes together, so this starts empty.
        memory = None

        def act(observations):
            nonlocal memory
            actions, memory = self.model.predict(observations["image"], state=memory)
            return actions

        return act if self.model else None
