"""Elastic weight consolidation. The method is in the learner, since `hicore-skills` uses it too."""

from hicore_bench.learner.consolidation import Consolidating
from hicore_bench.protocol.task import Task


class EWC(Consolidating):
    """Fine-tuning, with each weight held back by how much earlier policies depend on it."""

    scratch_reference = "sg"

    def end_task(self, task: Task) -> None:
        self.consolidate()
