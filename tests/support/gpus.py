"""This module fakes NVIDIA's driver, with plain files as devices and a script as nvidia-smi."""

import os

CONTROL = ["nvidia-uvm", "nvidia-uvm-tools", "nvidiactl"]


def install_gpus(folder, monkeypatch, minors):
    """Put fake GPUs in `folder`, and make sla find them.

    `minors` maps each GPU's UUID, in the order of their indices, to its minor number.
    """
    folder.mkdir()
    folder.chmod(0o755)
    for name in [*CONTROL, *(f"nvidia{minor}" for minor in minors.values())]:
        (folder / name).touch()
        (folder / name).chmod(0o666)
    entries = "".join(
        f"<gpu><uuid>{uuid}</uuid><minor_number>{minor}</minor_number></gpu>"
        for uuid, minor in minors.items()
    )
    program = folder / "nvidia-smi"
    program.write_text(f"#!/bin/sh\necho '<nvidia_smi_log>{entries}</nvidia_smi_log>'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("sandbox.gpus.DEVICES", folder)
    return folder
