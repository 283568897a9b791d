"""Build and run short programs in sandboxes."""

import json
import textwrap

_ATTEMPTS = """
import json, os, resource, socket, sys
worked = []
for name, statement in json.load(sys.stdin).items():
    try:
        exec(statement)
        worked.append(name)
    except OSError:
        pass
print(json.dumps(worked))
"""


def python(source):
    return ["python", "-I", "-S", "-u", "-c", textwrap.dedent(source)]


def shell(script):
    return ["sh", "-c", script]


async def output(box, argv, **options):
    """Run a command that must succeed, and return what it printed."""
    result = await box.run(argv, timeout=60, **options)
    assert (result.returncode, result.limit) == (0, None), result.stderr.decode()
    return result.stdout.decode().strip()


async def succeeding(box, **statements):
    """Return the names of the statements that raise no OSError in the sandbox."""
    stdin = json.dumps(statements).encode()
    return set(json.loads(await output(box, python(_ATTEMPTS), stdin=stdin)))
