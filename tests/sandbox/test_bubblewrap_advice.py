"""A bubblewrap that fails is explained, with the cure for this machine."""

import os

import pytest

from sandbox.local import bubblewrap_advice

RESTRICTED = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}
HAS_PROFILE = {**RESTRICTED, "etc/apparmor.d/bwrap-userns-restrict": ""}


@pytest.mark.parametrize(
    ("files", "program", "cure"),
    [
        (RESTRICTED, "/usr/bin/bwrap", "apt install apparmor-profiles"),
        (HAS_PROFILE, "/usr/bin/bwrap", "remove any second profile"),
        (HAS_PROFILE, "/opt/conda/bin/bwrap", "and not /opt/conda/bin/bwrap"),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "bwrap", "user.max_user_namespaces=15000"),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "bwrap", "userns_clone=1"),
        ({**RESTRICTED, ".dockerenv": ""}, "bwrap", "This is a container"),
        ({"proc/sys/user/max_user_namespaces": "9\n"}, "bwrap", "RestrictNamespaces"),
    ],
)
def test_each_cause_has_its_cure(tmp_path, monkeypatch, files, program, cure):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    monkeypatch.setattr(bubblewrap_advice, "ROOT", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert cure in bubblewrap_advice.advice(program, "bwrap: it failed")
