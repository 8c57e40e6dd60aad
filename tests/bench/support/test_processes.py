import psutil
import pytest

from hicore_bench import HiCoreError
from hicore_bench.support.processes import Host


def test_a_host_keeps_its_object_between_calls_and_its_death_is_explained():
    with Host() as host:
        numbers = host.hold("builtins:list", [1])
        numbers.append(2)
        assert numbers.copy() == [1, 2]
        process = psutil.Process(host.hold("psutil:Process").as_dict(["pid"])["pid"])
        assert process.ppid() == psutil.Process().pid
        process.kill()
        with pytest.raises(HiCoreError, match="builtins:list has ended"):
            numbers.copy()
