"""One thread for arithmetic. With more, sums would depend on their number, and parallel jobs would fight for cores."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

from hicore_bench.support.environment import environment

ONE_THREAD = {f"{library}_THREADS": "1" for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}


@contextmanager
def one_thread() -> Iterator[None]:
    """For libraries loaded already, and through the environment for those that load later."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(environment(ONE_THREAD))
        yield
