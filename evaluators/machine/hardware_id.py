"""This module names the kind of machine, as far as that decides how long a program takes."""

import math
import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from evaluators.evaluator_spec import EvaluatorSpec
from sandbox import SandboxUnavailable
from sandbox.gpus import find_gpus

# x86 names its processors; Arm gives only a part number.
_MODEL = re.compile(r"^(?:model name|CPU part)\s*:\s*(.+)$", re.MULTILINE)
_QUERY_SECONDS = 60


def may_be_timed(evaluator: EvaluatorSpec) -> bool:
    """Return whether the task's scores may depend on the machine's speed."""
    return bool(evaluator.noisy or evaluator.exclusive or evaluator.gpus)


def hardware_kind(processor: str, gpu_models: str) -> str:
    """Join a processor and GPU models into the name of a kind of machine."""
    return ", ".join(filter(None, [processor, gpu_models]))


def local_hardware_kind(*, with_gpus: bool) -> str:
    """Return the name of this machine's kind."""
    return hardware_kind(processor(), gpu_models() if with_gpus else "")


@cache
def processor() -> str:
    """Return the processor's model, with the number of cores that this process may use."""
    models = set()
    with suppress(OSError):
        models = set(_MODEL.findall(Path("/proc/cpuinfo").read_text()))
    model = " + ".join(sorted(" ".join(each.split()) for each in models)) or platform.machine()
    return f"{_own_cores()} x {model}"


def usable_cores() -> int:
    """Return the number of cores that this process may use, within any container's quota."""
    with suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(_own_cores(), math.ceil(quota / period))
    return _own_cores()


def _own_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def gpu_models() -> str:
    """Return the models of the usable GPUs, or "" if they cannot be listed."""
    try:
        uuids = {gpu.uuid for gpu in find_gpus()}
        query = ["nvidia-smi", "-q", "-x"]
        listed = subprocess.run(query, capture_output=True, timeout=_QUERY_SECONDS).stdout
        entries = ElementTree.fromstring(listed).findall("gpu")
    except (SandboxUnavailable, OSError, subprocess.TimeoutExpired, ElementTree.ParseError):
        return ""
    names = {e.findtext("product_name", "GPU") for e in entries if e.findtext("uuid") in uuids}
    return " + ".join(sorted(names))


def usable_gpus() -> int:
    try:
        return len(find_gpus())
    except SandboxUnavailable:
        return 0
