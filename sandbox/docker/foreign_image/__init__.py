"""Adapt an image that was built for another harness, so that it can run sandboxes.

Such an image may have no Python, and its scripts expect to be root. Sandboxes are never root, so
it gets a Python of ours, and folders that are open to any user.
"""

from pathlib import Path

PYTHON_DONOR = "python:3.13-slim"
PYTHON = Path("/opt/sla-python/bin/python3")
FOLDER = Path(__file__).parent
SCRIPTS = ("bundle_python.py", "relax_permissions.py")


def recipe(base: str, donor: str) -> str:
    """Return a Dockerfile that adapts `base`, for a build context that holds the SCRIPTS."""
    home = PYTHON.parents[1]
    return f"""\
FROM {donor} AS donor
USER 0
COPY {" ".join(SCRIPTS)} {home}/
RUN ["python3", "{home}/bundle_python.py", "{PYTHON}"]
FROM {base}
USER 0
COPY --from=donor {home} {home}
RUN ["{PYTHON}", "-B", "{home}/relax_permissions.py"]
"""
