"""Hi-Core and its ablations: each is a setting of one agent's switches."""

from hicore_agent.agent import HiCoreAgent


class HiCore(HiCoreAgent):
    """The paper's method in full: the library keeps plans, feedback and each task's network."""

    stores_networks = True
    scratch_reference = "hicore-sg"


class HiCorePlans(HiCoreAgent):
    """The paper's Table 1 setting: the library keeps plans only, and each task starts a fresh network."""

    scratch_reference = "hicore-sg"


class HiCoreFineTuned(HiCoreAgent):
    """hicore-plans, fine-tuning one network."""

    keeps_network = True
    scratch_reference = "hicore-sg"


class HiCoreSingleTask(HiCoreAgent):
    """hicore-plans without the library."""

    uses_library = False
    scratch_reference = "hicore-sg"


class HiCoreOnce(HiCoreAgent):
    """hicore-plans without feedback: one plan a task."""

    uses_feedback = False
    scratch_reference = "hicore-sg"
