"""These fixtures keep tests to the Docker engine that `.ci/with-docker` starts for them."""

import os
from contextlib import closing

import pytest

from tests.support.outside import missing

BASE = "sla-test-base"  # Debian with Python, which `.ci/with-docker` imports


@pytest.fixture(autouse=True)
def no_other_engine(monkeypatch, tmp_path_factory):
    """Keep `auto`, and all else, from the machine's own engine and the user's registry logins."""
    nowhere = tmp_path_factory.getbasetemp() / "no-docker"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{nowhere}/docker.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(nowhere))
    nowhere.mkdir(exist_ok=True)
    (nowhere / "config.json").write_text("{}")


@pytest.fixture
def engine(no_other_engine, monkeypatch):
    """Yield a client of the tests' engine, which `sla` now finds too."""
    address = os.environ.get("SLA_TEST_DOCKER_HOST")
    if not address:
        missing("SLA_TEST_DOCKER_HOST names no Docker engine: run `make test-docker`")
    from docker import APIClient

    monkeypatch.setenv("DOCKER_HOST", address)
    with closing(APIClient(address, "auto")) as client:
        yield client


def containers_under(engine, scratch):
    """Return the containers that sla made for a scratch folder under `scratch`."""
    labelled = engine.containers(all=True, filters={"label": "sla.scratch"})
    return [each for each in labelled if each["Labels"]["sla.scratch"].startswith(str(scratch))]
