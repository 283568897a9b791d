"""Reads and edits the library of practices that a database's runs share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import structlog
import yaml

from evaluators.settings import Document, InputError, SettingsModel, read_document
from orchestrator.concurrency import block_on
from orchestrator.config.practices import PracticesConfig
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.search.practices.review import PracticeReview, review
from orchestrator.search.practices.rules import Audience, Practice, runbook_advice
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.postmortems import paired_runs
from orchestrator.store.practices import ActivePractices, PracticeStore, all_proposals
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore

Location = str | Path | None
log = structlog.get_logger()


class _PracticesFile(SettingsModel):
    practices: list[Practice]


def practices(*, retired: bool = False, db: Location = None) -> list[Practice]:
    """Return the latest version of each practice."""
    with _read_library(db) as library:
        return [
            found[-1] for found in library.versions.values() if retired or not found[-1].retired
        ]


def advice_for(use: Sequence[str], audience: Audience, *, db: Location = None) -> dict[str, str]:
    """Return the text of the chosen practices for a runbook outside a search, by phase."""
    config = Document.from_data({"use": list(use)}, "practices").parse(PracticesConfig)
    with _read_library(db) as library:
        chosen = library.chosen(config.use).values()
    advice, left_out = runbook_advice(chosen, audience, config.size)
    if left_out:
        log.warning(f"these practices do not fit in {config.size:,} bytes: {', '.join(left_out)}")
    return advice


def versions(name: str, *, db: Location = None) -> list[Practice]:
    with _read_library(db) as library:
        return library.history(name)


def add(name: str, text: str, *, db: Location = None, **fields: Any) -> Practice:
    """Add a practice. `fields` are its scope, `golden` and `evidence`."""
    practice = parse_practice(fields | {"name": name, "text": text})
    with edit_library(db, create=True) as library:
        if name in library.versions:
            raise InputError(f"a practice named {name!r} exists; revise it, or choose another name")
        return library.add_version(practice)


def revise(name: str, *, db: Location = None, **changes: Any) -> Practice:
    """Add a new version of a practice, which also brings a retired one back.

    A change to None clears that part of the practice's scope.
    """
    with edit_library(db) as library:
        latest = library.history(name)[-1]
        revised = parse_practice(latest.model_dump() | {"retired": False} | changes)
        if revised == latest:
            raise InputError(f"that changes nothing in {name}")
        return library.add_version(revised)


def retire(name: str, reason: str = "", *, db: Location = None) -> Practice:
    """Add a version that keeps the practice out of new runs."""
    with edit_library(db) as library:
        latest = library.history(name)[-1]
        if latest.retired:
            raise InputError(f"{name} is retired already")
        ending = {"retired": True, "evidence": reason or latest.evidence}
        return library.add_version(parse_practice(latest.model_dump() | ending))


def export(names: Sequence[str] = (), *, db: Location = None) -> str:
    """Return every version as YAML that `import_file` reads."""
    with _read_library(db) as library:
        found = [each for name in names or library.versions for each in library.history(name)]
    return as_yaml({"practices": [each.model_dump(exclude_defaults=True) for each in found]})


def import_file(file: str | Path, *, db: Location = None) -> list[Practice]:
    """Import all of a file's practices or none, and return the versions that were new."""
    document = read_document(file)
    entries, added = document.parse(_PracticesFile).practices, []
    with edit_library(db, create=True) as library:
        for position, entry in enumerate(entries):
            key, known = ("practices", position), library.versions.get(entry.name, [])
            place = document.origins[key].place if key in document.origins else document.source
            if entry.version is None and any(e.name == entry.name for e in entries[:position]):
                raise InputError(f"{place}: {entry.name} is listed twice, with no `version`")
            try:
                if _is_new(entry, known):
                    added.append(library.add_version(entry))
            except ValueError as problem:
                raise InputError(f"{place}: {problem}") from None
    return added


def refresh(run: str, *, db: Location = None) -> list[str]:
    """Give a run that is not live the library's latest versions, and return those in force."""

    def apply(tx: Transaction) -> list[str]:
        rules = ActivePractices.of(tx)
        rules.refresh(tx.seq, tx.last_epoch())
        return [rule.label for rule in rules.in_force()]

    with closing(Database(db)) as database, scratch_folder() as scratch:
        lease = take_lease(database, run, Owner.this_process(scratch))
        with RunStore(database, lease) as store:
            return block_on(lambda: store.write(apply))


def reviews(*, db: Location = None) -> list[PracticeReview]:
    """Review each open proposal, and the latest version of each practice that is not retired."""

    def minimizes(history: History) -> bool:
        return stored_run_spec(history).task.spec.direction == "minimize"

    with closing(Database(db)) as database, database.reading() as connection:
        runs = list(paired_runs(connection, database.content, minimizes))
        proposals = [each for each in all_proposals(connection) if each.practice]
        labels = [f"{each.name}@{each.version}" for each in PracticeStore(connection).active()]
    labels += [f"proposal {each.number}" for each in proposals if each.status == "open"]
    proposal_labels = {each.accepted_as: f"proposal {each.number}" for each in proposals}
    return [review(label, {label, proposal_labels.get(label, label)}, runs) for label in labels]


def parse_practice(fields: Mapping[str, Any]) -> Practice:
    return Document.from_data(fields, "the practice").parse(Practice)


def as_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


@contextmanager
def edit_library(db: Location, create: bool = False) -> Iterator[PracticeStore]:
    """Lock the library for one transaction, which fails if it leaves too many golden practices."""
    with closing(Database(db, create=create)) as database, database.writing() as connection:
        library = PracticeStore(connection, lock=True)
        yield library
        library.require_few_golden()


@contextmanager
def _read_library(db: Location) -> Iterator[PracticeStore]:
    with closing(Database(db)) as database, database.reading() as connection:
        yield PracticeStore(connection)


def _is_new(entry: Practice, known: Sequence[Practice]) -> bool:
    """Return whether the library lacks `entry`. Raise ValueError if their versions conflict."""
    if entry.version is None:
        return not known or known[-1].model_copy(update={"version": None}) != entry
    label = f"{entry.name}@{entry.version}"
    if entry.version > len(known) + 1:
        raise ValueError(f"{label} comes before version {len(known) + 1}; leave `version` out")
    if entry.version <= len(known) and known[entry.version - 1] != entry:
        raise ValueError(f"the library has another {label}; to revise it, leave `version` out")
    return entry.version > len(known)


class _Dumper(yaml.SafeDumper):
    """A YAML dumper that escapes unprintable text, some of which YAML would read as a space."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_plain = text.isprintable() and text[:1].isalpha()
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
