"""Copies this Python, with its C libraries and their loader, so that it runs in any image."""

import compileall
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_UNUSED = shutil.ignore_patterns("site-packages", "test", "idlelib", "ensurepip", "config-*")


def bundle(launcher: Path) -> None:
    home, library = launcher.parents[1], Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, home / "lib" / library.name, ignore=_UNUSED)
    compileall.compile_dir(home / "lib", quiet=2)  # a sandbox could not keep what it compiled
    launcher.parent.mkdir()
    program = shutil.copy(sys.executable, home / "bin" / "interpreter")
    binaries = [sys.executable, *library.glob("lib-dynload/*.so")]
    needs = subprocess.run(["ldd", *map(str, binaries)], capture_output=True, text=True).stdout
    for path in set(re.findall(r"(/\S+) \(0x", needs)):
        shutil.copy(path, home / "lib")
    (loader,) = (home / "lib").glob("ld-*")
    # With --argv0, sys.executable is the launcher. With -E, the image's PYTHONHOME is not ours.
    launcher.write_text(
        f'#!/bin/sh\nexec {loader} --library-path {home}/lib --argv0 {launcher} {program} -E "$@"\n'
    )
    launcher.chmod(0o755)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
