"""This module turns the working folder of a task's image into a seed."""

import os
import shlex
import tarfile
from dataclasses import dataclass

from evaluators.files.snapshot import check_size, folders_above, safe_files
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor.litter import litter_of, without_litter


@dataclass(frozen=True)
class Workdir:
    """An image's working folder as a seed, with its setup and the paths that were lost."""

    path: str
    seed: Tree
    setup: list[str]  # makes the links that lead out of the folder, which no tree can hold
    lost: list[str]


def read_workdir(folder: str, archive: tarfile.TarFile | None, tests: Tree) -> Workdir:
    """Read a working folder from its archive, less its litter, or raise TreeTooLarge."""
    members = {m.name.partition("/")[2]: m for m in archive or ()}
    members.pop("", None)
    members = without_litter(members, litter_of(tests, members))
    lost = {path for path in members if path.rpartition("/")[2] == ".git"}
    members = {path: m for path, m in members.items() if ".git" not in path.split("/")}
    check_size(len(members), sum(member.size for member in members.values()))
    files = {}
    for path, member in members.items():
        if member.issym():
            files[path] = File(os.fsencode(member.linkname), "link")
        elif archive and (content := archive.extractfile(member)):
            files[path] = File(content.read(), "executable" if member.mode & 0o100 else "file")
        elif not member.isdir():
            lost.add(path)
    sound = safe_files(files)
    links = [p for p in sound.dropped if files[p].mode == "link" and p.isprintable()]
    # A tree holds no empty folder, and the instructions may well say to fill one.
    filled = {above for path in (*sound.tree, *members) for above in folders_above(path)}
    empty = {path for path, member in members.items() if member.isdir() and path not in filled}
    holding = {above for path in sound.tree for above in folders_above(path)}
    empty |= {above for path in links if (above := path.rpartition("/")[0])} - holding
    keepers = {f"{path}/.gitkeep": File(b"") for path in empty}
    return Workdir(
        folder,
        safe_files({**sound.tree, **keepers}).tree,
        [shlex.join(["ln", "-s", "--", members[path].linkname, path]) for path in links],
        sorted(lost.union(sound.dropped).difference(links)),
    )
