"""Fine-tuning."""

from hicore_bench.learner.agent import PPOAgent


class FineTuning(PPOAgent):
    """One network, trained on each task in turn."""

    scratch_reference = "sg"
