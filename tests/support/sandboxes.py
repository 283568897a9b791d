"""Provide fixtures for any test that needs a real sandbox."""

import tempfile
from pathlib import Path

import anyio
import pytest

from sandbox import SandboxUnavailable, remove_folder, select_backend
from tests.support.outside import missing


@pytest.fixture
def scratch():
    """Make a folder that a sandbox's uid can pass through, unlike pytest's `tmp_path`."""
    folder = Path(tempfile.mkdtemp(prefix="sla-test-")).resolve()
    folder.chmod(0o711)
    yield folder
    remove_folder(folder)


@pytest.fixture
def backend(scratch):
    """Select the strongest backend here, for synchronous and asynchronous tests alike."""

    async def choose():
        return await select_backend("auto", scratch=scratch)

    try:
        with anyio.from_thread.start_blocking_portal() as portal:
            return portal.call(choose)
    except SandboxUnavailable as error:
        missing(str(error))
