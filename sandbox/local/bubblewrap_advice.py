"""Work out why bubblewrap failed, from its error and the machine's settings, and give the cure."""

import os
import re
from pathlib import Path

ROOT = Path("/")
_PROFILE = "etc/apparmor.d/bwrap-userns-restrict"
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
_SWITCHES = {"user.max_user_namespaces": 15000, "kernel.unprivileged_userns_clone": 1}
# AppArmor lets the namespace be made, and then refuses the first use of it.
_BY_APPARMOR = re.compile(r"uid map|RTM_NEWADDR")


def advice(program: str, error: str) -> str:
    """Return each likely cause of this error of `program`, with its cure."""
    causes = [
        f"User namespaces are switched off. Run `sudo sysctl -w {name}={value}`, and put that "
        "setting in /etc/sysctl.d to keep it."
        for name, value in _SWITCHES.items()
        if _sysctl(name) == "0"
    ]
    restricted = _sysctl("kernel.apparmor_restrict_unprivileged_userns")
    if (restricted == "1" and os.geteuid() != 0) or _BY_APPARMOR.search(error):
        causes.append(_apparmor_cure(program))
    if any((ROOT / mark).exists() for mark in _CONTAINER_MARKS):
        causes.append(
            "This is a container, and most forbid new namespaces. Run sla on the host, or start "
            "the container as an ordinary user with `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    return " ".join(causes) or (
        "It must be allowed to make user, mount, pid and network namespaces: look at the sysctl "
        "user.max_user_namespaces, at a service's `RestrictNamespaces`, and for a denial by "
        "AppArmor or SELinux in the kernel's log."
    )


def _apparmor_cure(program: str) -> str:
    load = f"sudo apparmor_parser -r /{_PROFILE}"
    if (ROOT / _PROFILE).exists():  # after 24.04 it comes with AppArmor
        cure = f"Load bubblewrap's profile with `{load}`, and remove any second profile for bwrap."
    else:
        cure = (
            "On 24.04, give bubblewrap its profile: `sudo apt install apparmor-profiles && sudo cp "
            f"/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && {load}`."
        )
    if os.path.realpath(program) != "/usr/bin/bwrap":
        cure += f" It covers /usr/bin/bwrap, and not {program}, so put that one first on PATH."
    return f"Ubuntu's AppArmor restricts user namespaces. {cure}"


def _sysctl(name: str) -> str | None:
    try:
        return (ROOT / "proc/sys" / name.replace(".", "/")).read_text().strip()
    except OSError:
        return None
