"""FrontierSWE v1's tasks have an official score, which is not always their reward.

This module knows the four tasks of the paper.
"""

import posixpath
import re
from dataclasses import replace

import structlog

from evaluators.errors import InputError
from evaluators.formats.harbor.conventions import Conventions
from evaluators.formats.harbor.folder import HarborFolder
from evaluators.formats.harbor.workdir import Workdir

_LIBEXPAT = "libexpat-to-x86asm"
_FOLDERS = {
    _LIBEXPAT: "/app/asm-port",
    "git-to-zig": "/app/zig-port",
    "lua-native-compiler": "/app/lua-native-compiler",
    "dart-style-haskell": "/app/dart-style",
}
_IMAGE = re.compile(r"proximal-labs/frontier-swe/([\w.-]+)")
_LITTER = (".timer/", ".zig-cache/", "zig-cache/", "zig-out/", "dist-newstyle/")
_NOTE = (
    "\n\n## In this search\n\nOnly the files in `{folder}` may change. There is no timer in "
    "`/app/.timer`: work within the time that your trial is given."
)
_LIBEXPAT_NOTE = (
    " If that folder has a Makefile, `make` runs there before the tests. The score is half the "
    "weighted share of tests passed. Speed counts only once all of them pass."
)

log = structlog.get_logger()


def conventions(source: HarborFolder, workdir: Workdir) -> Conventions | None:
    image = _IMAGE.search(source.task.environment.docker_image or "")
    name = image[1] if image else source.path.name
    if not (folder := _FOLDERS.get(name)):
        if image:
            log.warning(f"the score is the reward of {name}, which may not be its official score")
        return None
    inside = posixpath.relpath(folder, workdir.path)
    if inside.startswith(".."):
        raise InputError(f"{source.task_file}: set environment.workdir to a folder with {folder}")
    prefix = "" if inside == "." else f"{inside}/"
    common = Conventions(
        metric="official score",
        candidate_folder=prefix,
        editable=(f"/{prefix}**",),
        litter=_LITTER,
        variables={"FRONTIER_TIMER_BOOTSTRAP": "1"},  # or each shell starts a 20-hour timer
        note=_NOTE.format(folder=folder),
    )
    if name != _LIBEXPAT:
        return common
    # Its reward pays for speed as soon as one test passes, and its verifier builds nothing.
    return replace(
        common,
        fields=("subscores.performance.score",),
        correctness_field="subscores.correctness.score",
        litter=(*_LITTER, "*.o"),
        evaluator={"build": f"[ ! -f {prefix}Makefile ] || make -C {inside}"},
        note=common.note + _LIBEXPAT_NOTE,
    )
