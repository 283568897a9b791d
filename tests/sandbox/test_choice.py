"""Test selecting a backend, refusing bad requests, and the parts that need no sandbox."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox import (
    KINDS,
    HeadAndTail,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
    own_packages,
    readable,
    remove_folder,
    select_backend,
)
from sandbox.backends import BACKENDS
from sandbox.docker.backend import gaps_of
from sandbox.docker.engine import Engine
from sandbox.local.backend import try_unconfined
from sandbox.local.tier import Tier
from sandbox.supervisor import landlock
from tests.sandbox.programs import output

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("tier", ["landlock"], indirect=True)
async def test_auto_falls_back_when_bubblewrap_is_blocked(tier, scratch, tmp_path, monkeypatch):
    blocked = tmp_path / "bwrap"
    blocked.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: denied' >&2; exit 1\n")
    blocked.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (await select_backend("auto", scratch=scratch)).name == "landlock"
    with pytest.raises(SandboxUnavailable, match=r"uid map: denied.*AppArmor"):
        await select_backend("bubblewrap", scratch=scratch)


async def test_auto_refuses_rather_than_run_unconfined(scratch, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(landlock, "kernel_abi", lambda: 0)
    with pytest.raises(
        SandboxUnavailable, match=r"(?s)install bubblewrap.*Linux 5\.13.*start Docker"
    ):
        await select_backend("auto", scratch=scratch)
    with pytest.raises(ValueError, match="auto, bubblewrap, landlock, docker, none"):
        await select_backend("chroot", scratch=scratch)


def test_the_kinds_follow_the_table():
    assert KINDS == ("auto", *BACKENDS) == ("auto", "bubblewrap", "landlock", "docker", "none")


@pytest.mark.parametrize("kind", ["chroot", "auto"])
async def test_a_new_kind_needs_one_table_entry(scratch, workspace, monkeypatch, kind):
    hidden = []

    async def try_chroot(scratch, hide, containers):
        hidden.extend(hide)
        backend = await try_unconfined(scratch, hide, containers)
        backend.name = "chroot"
        return backend

    async def unavailable(*_):
        raise SandboxUnavailable("not here")

    for name in ("bubblewrap", "landlock", "docker"):  # so that `auto` gets as far as the new kind
        monkeypatch.setitem(BACKENDS, name, unavailable)
    monkeypatch.setitem(BACKENDS, "chroot", try_chroot)

    backend = await select_backend(kind, scratch=scratch, hide=[scratch / "secret"])

    assert backend.name == "chroot"
    assert hidden == [scratch / "secret", *own_packages()]
    async with backend.open(SandboxSpec(workspace)) as box:
        assert await output(box, ["echo", "hello"]) == "hello"


async def test_the_probe_sees_what_no_isolation_leaves_open(scratch, folder, workspace):
    task = folder("task", ["private/answers"])
    backend = await select_backend("none", scratch=scratch, hide=[task])
    paths = [task, task / "private/answers", task / "absent"]
    assert await readable(backend, SandboxSpec(workspace), paths) == paths[:2]
    assert "Nothing is isolated" in backend.gaps[0]


@pytest.mark.parametrize(("path", "cause"), [("/no/such/data", "/no/such"), ("/", "all of /")])
async def test_a_path_that_cannot_be_given_is_named(backend, workspace, path, cause):
    with pytest.raises(SandboxError, match=cause):
        async with backend.open(SandboxSpec(workspace, read=[Path(path)])):
            pass


async def test_the_callers_error_comes_out_as_it_went_in(backend, workspace):
    with pytest.raises(KeyError):
        async with backend.open(SandboxSpec(workspace)):
            raise KeyError


def test_the_manual_states_every_gap():
    manual = " ".join((Path(__file__).parents[2] / "docs/security.md").read_text().split())
    tiers = [Tier(program, abi) for program in (None, "bwrap") for abi in (0, 1, 4, 9)]
    feeble = Engine("", "", 1, rootless=False, unenforced=("memory", "processes", "CPUs"))
    gaps = {gap for tier in tiers for gap in tier.gaps} | set(gaps_of(feeble))
    assert {gap for gap in gaps if gap not in manual} == set()


def test_removing_a_hostile_folder(tmp_path):
    kept = tmp_path / "kept"
    kept.mkdir()
    (kept / "file").touch()
    kept.chmod(0o500)
    root = tmp_path / "left"
    root.mkdir()
    (root / "link").symlink_to(kept)
    os.mkfifo(root / os.fsdecode(b"\xff\n"))
    here = os.open(root, os.O_RDONLY)
    for _ in range(3000):
        os.mkdir("deep", dir_fd=here)
        below = os.open("deep", os.O_RDONLY, dir_fd=here)
        os.fchmod(here, 0)
        os.close(here)
        here = below
    os.close(here)
    remove_folder(root)
    remove_folder(root)
    assert not root.exists()
    assert (kept / "file").exists()
    assert kept.stat().st_mode & 0o777 == 0o500


@settings(derandomize=True, database=None)
@given(st.lists(st.binary(max_size=12)), st.integers(0, 20))
def test_head_and_tail(chunks, limit):
    kept = HeadAndTail(limit)
    for chunk in chunks:
        kept.add(chunk)
    whole = b"".join(chunks)
    cut = max(0, len(whole) - limit)
    assert bytes(kept) == whole[: limit // 2] + whole[limit // 2 + cut :]
    assert kept.truncated == (cut > 0)
