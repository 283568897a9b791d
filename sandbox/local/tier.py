"""Describe the mechanisms in force, and what they cannot stop (see docs/security.md)."""

import os
from dataclasses import dataclass

from sandbox.supervisor import landlock, seccomp
from sandbox.supervisor.processes import LINUX


@dataclass(frozen=True)
class Tier:
    """A combination of bubblewrap, Landlock and separate uids."""

    bubblewrap: str | None = None  # the program
    landlock_abi: int = 0  # may be lower than the kernel's
    uids: range | None = None  # to give one to each sandbox
    forked: bool = LINUX  # from a launcher; or else bubblewrap and Python start anew for each
    may_broker: bool = True  # whether the machine lets a supervisor inspect its commands

    @property
    def name(self) -> str:
        parts = ["bubblewrap"] * bool(self.bubblewrap) + ["landlock"] * bool(self.landlock_abi)
        return "+".join(parts) or "none"

    @property
    def has_broker(self) -> bool:
        """Whether it has `supervisor.socket_broker`, which only Landlock alone needs."""
        return self.name == "landlock" and self.may_broker

    @property
    def why_no_sockets(self) -> str | None:
        """Why agents cannot serve Unix sockets here, and the cure; or None if they can."""
        if self.name != "landlock" or self.may_broker:
            return None
        too = " or connect to" if self.landlock_abi < landlock.ABI_UNIX_SOCKETS else ""
        return (
            "Under Landlock alone, Unix sockets are safe only if sla may inspect its own child "
            f"processes, which this machine forbids. So agents cannot listen on{too} one"
            f"{', and PyTorch DataLoader workers fail in candidates too' if too else ''}. Use "
            "bubblewrap, start the container with `--cap-add SYS_PTRACE`, or set the sysctl "
            "kernel.yama.ptrace_scope to 1."
        )

    @property
    def counts_own_processes(self) -> bool:
        """Whether the kernel counts a sandbox's processes apart from the rest of the user's."""
        return self.uids is not None or (bool(self.bubblewrap) and _linux_at_least(5, 14))

    @property
    def gaps(self) -> list[str]:
        """What this tier cannot stop on this machine, a sentence each."""
        abi, same_user = self.landlock_abi, self.uids is None
        landlock_only = bool(abi) and not self.bubblewrap
        by_port_only = landlock_only and not self.may_broker
        conditions = {
            "Nothing is isolated: programs can use the network, and their user's files.": (
                self.name == "none"
            ),
            "Memory and processes are not limited, and detached processes outlive a sandbox.": (
                not LINUX
            ),
            "Programs can see the command lines of other processes, and the names, sizes and "
            "times of files that they cannot read.": landlock_only,
            "Workers and the Advisor can reach the gateway's port number on any host.": (
                by_port_only and abi >= landlock.ABI_TCP
            ),
            "Workers and the Advisor can open TCP connections to anywhere; candidates cannot.": (
                by_port_only and abi < landlock.ABI_TCP
            ),
            "/dev/shm is the machine's: sandboxes can pass data through it, and what they store "
            "there is outside the memory limit.": landlock_only,
            "Programs can change the permissions and times of your files, lower the priority of "
            "your processes, and read and write your terminals.": landlock_only and same_user,
            "Programs can signal your processes, including the run process and their own "
            "supervisor.": landlock_only and same_user and abi < landlock.ABI_SCOPES,
            "Until a fork bomb is killed, forks in other sandboxes may fail.": (
                LINUX and not self.counts_own_processes
            ),
            "No system calls are filtered on this processor, so sandboxes share your keyring.": (
                bool(self.bubblewrap) and os.uname().machine not in seccomp.MACHINES
            ),
        }
        return [gap for gap, applies in conditions.items() if applies]


def _linux_at_least(major: int, minor: int) -> bool:
    first, second, *_ = os.uname().release.replace("-", ".").split(".")
    return (int(first), int(second)) >= (major, minor)
