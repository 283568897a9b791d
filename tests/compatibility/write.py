"""Stores what this checkout promises, as a release: python -m tests.compatibility.write COMMIT"""

import shutil
import sys

from orchestrator.package_data import PROMPTS
from tests.compatibility import databases, stored
from tests.compatibility.surface import PARTS
from tests.store.dumps.write import DUMPERS, empty_project
from tests.support.databases import running_postgres
from tests.support.projects import Project


def write_surface(release):
    for part, describe in PARTS.items():
        with empty_project("sqlite", None) as (folder, db):
            description = describe(Project(folder, db, folder / "scratch"))
        stored.write(release, f"surface/{part}.json", description)


def write_database(release, kind, server):
    with empty_project(kind, server) as (folder, db):
        dump = databases.write_runs(release, folder, db, DUMPERS[kind])
    (stored.FOLDER / release / f"{kind}.sql").write_text(dump, encoding="utf-8")
    with empty_project(kind, server) as (_, db):
        databases.load(release, db)
        shown = {"views": databases.read_views(db), "runs": databases.read_runs(db)}
    stored.write(release, f"{kind}.json", shown)


def main(release):
    folder = stored.FOLDER / release
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's files are never rewritten")
    (folder / "surface").mkdir(parents=True)
    shutil.copytree(PROMPTS, folder / "prompts")
    stored.write(release, "migrations.json", stored.migration_hashes())
    write_surface(release)
    with running_postgres() as server:
        for kind in DUMPERS:
            write_database(release, kind, server)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
