"""Provide images and task settings for the tests that need a Docker engine."""

import io
import json

import pytest

from sandbox.docker.foreign_image import PYTHON_DONOR
from tests.support.docker import BASE
from tests.support.projects import TASK


def build(engine, tag, *instructions):
    """Build an image from the base image and these Dockerfile instructions."""
    recipe = "\n".join([f"FROM {BASE}", *instructions]).encode()
    events = list(engine.build(fileobj=io.BytesIO(recipe), tag=tag, rm=True, decode=True))
    assert not any("error" in event for event in events), events
    return tag


@pytest.fixture
def donor(engine):
    """Tag the base image as the one that lends its Python, since no image can be pulled here."""
    engine.tag(BASE, *PYTHON_DONOR.split(":"))


@pytest.fixture
def set_environment(project):
    def write(**environment):
        project.write("task/task.yaml", f"{TASK}environment: {json.dumps(environment)}\n")
        return project.folder / "task"

    return write
