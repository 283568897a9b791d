"""This module decides what a test does when an outside program that it needs is missing."""

import os

import pytest


def missing(reason):
    """Skip for want of an outside program; under `.ci/run`, which installs them all, fail."""
    if os.environ.get("SLA_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)
