"""Runs tests/test.sh as Harbor would, in a fresh container that holds the candidate.

It is given its plan and perhaps the tests as a tar file, and leaves the text of the reward files
in another file.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

_LOGS = Path("/logs/verifier")
_SCRIPT = Path("/tests/test.sh")
_OURS = Path("/opt/sla-verifier")  # in an image that was built for the verifier
_REWARDS = ("reward.json", "reward.txt")
_OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": str(_OURS / "wheels"),
    "UV_OFFLINE": "1",
    "npm_config_offline": "true",
}
_OUTPUT_SHOWN = 6000
_MAX_TEXT = 16 << 20


def verify(archive: Path, plan: dict[str, Any]) -> dict[str, Any]:
    if archive.exists():
        with tarfile.open(archive) as tests:
            tests.extraction_filter = lambda member, _: member  # the judge made it
            tests.extractall("/tests")
        archive.unlink()
    for name in _REWARDS:
        (_LOGS / name).unlink(missing_ok=True)
    _make_executable(_SCRIPT)
    folder, env = Path.cwd(), {**os.environ, **plan["variables"]}
    if "artifacts" in plan:
        _hand_over(plan["artifacts"], folder)
        folder = Path((_OURS / "workdir").read_text().strip())
    if failed_download := plan.get("failed_download"):
        env |= {**_OFFLINE, "PATH": f"{_OURS / 'bin'}:{env['PATH']}"}
    with open(_LOGS / "test-stdout.txt", "w+b") as output:
        argv, stdin = ["bash", "-c", str(_SCRIPT)], subprocess.DEVNULL
        subprocess.call(argv, stdin=stdin, stdout=output, stderr=output, env=env, cwd=folder)
        output.seek(0)
        printed = output.read(_MAX_TEXT).decode(errors="replace")
        output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN))
        sys.stderr.buffer.write(output.read(_OUTPUT_SHOWN))
    return {
        "written": {name: _text(_LOGS / name) for name in _REWARDS if (_LOGS / name).is_file()},
        "download_failed": bool(failed_download and re.search(failed_download, printed)),
    }


def _make_executable(path: Path) -> None:
    """Replace the file with an executable copy, since one that the image holds is root's."""
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content)
    path.chmod(0o755)


def _hand_over(artifacts: list[dict[str, Any]], workspace: Path) -> None:
    """Put the artifacts in their places, and remove the rest of the candidate."""
    for artifact in artifacts:
        source, target = workspace / artifact["path"], Path(artifact["target"])
        if source.is_dir():
            target.mkdir(parents=True, exist_ok=True)
            _empty(target)
            skipped = shutil.ignore_patterns(*artifact["exclude"])(source, os.listdir(source))
            for entry in source.iterdir():
                if entry.name not in skipped:
                    _copy(entry, target / entry.name, artifact["exclude"])
        elif source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(source, target)
    _empty(workspace)


def _copy(source: Path, target: Path, exclude: list[str]) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*exclude))
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _empty(folder: Path) -> None:
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _text(path: Path) -> str:
    with open(path, errors="replace") as file:
        return file.read(_MAX_TEXT)


if __name__ == "__main__":
    archive, plan, result = sys.argv[1:]
    outcome = verify(Path(archive), json.loads(plan))
    Path(result).write_text(json.dumps(outcome))
