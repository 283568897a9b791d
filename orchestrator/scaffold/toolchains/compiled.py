"""This module gives the defaults for projects that Cargo, CMake or make builds."""

import os
import re
import shutil
from pathlib import Path

from orchestrator.scaffold.toolchains.base import Toolchain, UserProject, from_home

_CORES = '"$(nproc)"'


def cargo(project: UserProject) -> Toolchain:
    options = project.options
    builds = [build for each in (options.test, options.bench) if (build := _cargo_build(each))]
    if not _cargo_build(options.bench):
        builds.append("cargo build --release")
    read, path, env = [], [], {"CARGO_NET_OFFLINE": "true"}
    rustup_home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    if (program := shutil.which("cargo")) and rustup_home.is_dir():
        # Not all of ~/.cargo, which may hold a registry's token.
        home, programs = from_home(rustup_home), from_home(Path(program).parent)
        read, path = [home, programs], [programs]
        env["RUSTUP_HOME"] = home
    return Toolchain(
        "cargo",
        prepare=["CARGO_NET_OFFLINE=false cargo fetch"],
        build=list(dict.fromkeys(builds)),
        ignore=["/target/", *([] if "Cargo.lock" in project.tree else ["/Cargo.lock"])],
        read=read,
        path=path,
        env=env,
    )


def _cargo_build(command: str | None) -> str | None:
    """Return the command that compiles all that a plain cargo command would.

    It is run beforehand, so that no compiling is timed.
    """
    found = re.fullmatch(
        r"(cargo(?: \+\S+)?) (test|bench|run)((?: [\w=,./-]+)*?)(?: -- .*)?", command or ""
    )
    if not found:
        return None
    cargo, verb, arguments = found.groups()
    if verb == "run":
        return f"{cargo} build{arguments}"
    return None if "--doc" in arguments.split() else f"{cargo} {verb}{arguments} --no-run"


def cmake(_project: UserProject) -> Toolchain:
    return Toolchain(
        "CMake",
        prepare=["cmake -S . -B build -DCMAKE_BUILD_TYPE=Release"],
        build=[f"cmake --build build --parallel {_CORES}"],
        ignore=["/build/"],
    )


def make(_project: UserProject) -> Toolchain:
    return Toolchain("make", build=[f"make -j {_CORES}"], ignore=["*.o", "*.d", "*.a", "*.so"])
