"""The device that `--device` names."""

import torch

from hicore_bench.protocol.config import check_device_name
from hicore_bench.support.errors import HiCoreError


def torch_device(name: str) -> torch.device:
    check_device_name(name)
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        build = "" if torch.version.cuda else " This build of torch is for the CPU alone."
        raise HiCoreError(f"There is no device {name}: torch finds {torch.cuda.device_count()} GPU(s).{build}")
    return device
