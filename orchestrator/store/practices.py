"""This module stores the library of practices, proposals for it, and each run's active ones."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, insert, select, update

from evaluators.settings import InputError, suggestion
from orchestrator.config.practices import PracticesConfig
from orchestrator.search.practices.postmortem import PostmortemFinding, Proposal
from orchestrator.search.practices.rules import MOST_GOLDEN, ActivePractice, Practice
from orchestrator.store.inserts import insert_row
from orchestrator.store.run.history import History
from orchestrator.store.run.rows import RowReader
from orchestrator.store.schema import practices as t
from orchestrator.store.schema.practices import postmortems, practices, proposals
from orchestrator.store.schema.search import events, runs, settings

_WRITING_LOCK = 0x736C6170


class PracticeStore:
    """The library: every version of every practice in the database.

    To write, pass `lock=True`. It matters only on Postgres, since SQLite has one writer anyway.
    """

    def __init__(self, connection: Connection, *, lock: bool = False) -> None:
        if lock and connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITING_LOCK})")
        self.connection = connection
        self.versions: dict[str, list[Practice]] = {}  # oldest first
        rows = connection.execute(select(*practices.c[tuple(Practice.model_fields)]))
        for row in sorted(rows, key=lambda row: (row.name, row.version)):
            self.versions.setdefault(row.name, []).append(Practice.model_construct(**row._mapping))

    def active(self) -> list[Practice]:
        """Return the latest version of each practice that is not retired."""
        return [found[-1] for found in self.versions.values() if not found[-1].retired]

    def history(self, name: str) -> list[Practice]:
        """Return a practice's versions, oldest first, or raise `InputError`."""
        if name not in self.versions:
            hint = suggestion(name, self.versions) if self.versions else "the library is empty"
            raise InputError(f"there is no practice named {name!r}; {hint}")
        return self.versions[name]

    def chosen(self, choices: Iterable[str]) -> dict[str, Practice]:
        """Resolve `all`, `golden`, NAME and NAME@VERSION to practices, by name.

        A version that is named wins over the latest.
        """
        found: dict[str, Practice] = {}
        for choice in sorted(choices, key=lambda choice: "@" in choice):
            if choice in ("all", "golden"):
                found |= {p.name: p for p in self.active() if p.golden or choice == "all"}
            else:
                practice = self._named(*choice.split("@"))
                found[practice.name] = practice
        return found

    def add_version(self, practice: Practice) -> Practice:
        earlier = self.versions.setdefault(practice.name, [])
        practice = practice.model_copy(update={"version": len(earlier) + 1})
        row = practice.model_dump() | {"added_at": datetime.now(UTC)}
        self.connection.execute(insert(practices), row)
        earlier.append(practice)
        return practice

    def require_few_golden(self) -> None:
        """Refuse too many golden rules. Call this after a change, before it is committed."""
        if len(golden := [p.name for p in self.active() if p.golden]) > MOST_GOLDEN:
            names = ", ".join(golden)
            raise InputError(f"at most {MOST_GOLDEN} rules may be golden; these would be: {names}")

    def _named(self, name: str, version: str | None = None) -> Practice:
        versions = self.history(name)
        if version and int(version) > len(versions):
            raise InputError(f"{name} has no version {version}; its latest is {len(versions)}")
        practice = versions[int(version or 0) - 1]
        if practice.retired:
            raise InputError(f"{name} is retired; to use it even so, name an earlier NAME@VERSION")
        return practice


class ActivePractices(RowReader):
    """Reads and changes the practices that are in force in one run."""

    @classmethod
    def of(cls, history: History) -> "ActivePractices":
        return cls(history.connection, history.content, history.run_id, history._as_of)

    def in_force(self) -> list[ActivePractice]:
        rows = sorted(self._find(t.rules, before="ended_seq"), key=lambda row: row.label)
        return [
            ActivePractice(Practice.model_construct(**json.loads(r.practice)), r.proposal)
            for r in rows
        ]

    def follow_settings(self, config: str, seq: int, epoch: int) -> None:
        """Put in force the practices that a new `config` asks for, before it is stored.

        Only what it changes is looked up in the library, so that a fork which tries one thing
        differs from its parent in nothing else.
        """
        before, after = self._configured(), _practices_config(config)
        if before == after:
            return
        library = PracticeStore(self.connection)
        if after.use != before.use:
            chosen = _chosen(library, after.use)
        else:
            chosen = {r.practice.name: r.practice for r in self.in_force() if not r.proposal}
            if restored := set(before.without) - set(after.without):
                chosen |= {n: p for n, p in _chosen(library, after.use).items() if n in restored}
        self._put_in_force(self._rules_for(after, library, chosen), seq, epoch)

    def refresh(self, seq: int, epoch: int) -> None:
        """Switch to the library's current versions, and drop practices that have been retired."""
        config, library = self._configured(), PracticeStore(self.connection)
        retired = {name for name, found in library.versions.items() if found[-1].retired}
        chosen = _chosen(library, [choice for choice in config.use if choice not in retired])
        self._put_in_force(self._rules_for(config, library, chosen), seq, epoch)

    def add_readings(self, invocation: int, rules: Sequence[ActivePractice]) -> None:
        """Record which practices were in the scope of an invocation's context."""
        for rule in rules:
            row = self._row(rule, invocation) | {"phase": rule.practice.phase, "held": rule.held}
            self.connection.execute(insert(t.readings), row)

    def was_reported(self, kind: str, detail: str) -> bool:
        """Return whether the run has such an event already."""
        return bool(self._find(events, limit=1, kind=kind, detail=detail))

    def _configured(self) -> PracticesConfig:
        row = self._latest(settings)
        return _practices_config(row.config) if row else PracticesConfig()

    def _rules_for(
        self, config: PracticesConfig, library: PracticeStore, chosen: dict[str, Practice]
    ) -> list[ActivePractice]:
        try:
            for name in config.without:
                library.history(name)
        except InputError as error:
            raise InputError(f"practices.without: {error}") from None
        rules = [
            ActivePractice(practice)
            for name, practice in chosen.items()
            if name not in config.without
        ]
        return rules + [
            self._rule_from_proposal(number) for number in dict.fromkeys(config.proposals)
        ]

    def _rule_from_proposal(self, number: int) -> ActivePractice:
        try:
            proposal = find_proposal(self.connection, number)
        except InputError as error:
            raise InputError(f"practices.proposals: {error}") from None
        if proposal.check:
            raise InputError(
                f"practices.proposals: proposal {number} is a check; to try it, set "
                f"workers.runbook to what `sla practices runbook {number}` prints"
            )
        return ActivePractice(proposal.as_practice(), number)

    def _put_in_force(self, rules: Sequence[ActivePractice], seq: int, epoch: int) -> None:
        present, of = {rule.label for rule in self.in_force()}, t.rules.c
        gone = of.label.in_(present - {rule.label for rule in rules}) & of.ended_seq.is_(None)
        ending = update(t.rules).where(self._visible(t.rules), gone)
        self.connection.execute(ending.values(ended_seq=seq))
        for rule in rules:
            if rule.label not in present:
                copy = {"practice": rule.practice.model_dump_json(), "since_epoch": epoch}
                self.connection.execute(insert(t.rules), self._row(rule, seq) | copy)

    def _row(self, rule: ActivePractice, seq: int) -> dict[str, object]:
        names = {"label": rule.label, "name": rule.practice.name, "version": rule.practice.version}
        return {"run_id": self.run_id, "seq": seq, "proposal": rule.proposal, **names}


def add_proposal(connection: Connection, postmortem: int, finding: PostmortemFinding) -> Proposal:
    row = finding.model_dump(exclude={"check"}) | {"command": finding.check}
    row |= {"postmortem": postmortem, "status": "open", "trials": json.dumps(finding.trials)}
    return find_proposal(connection, insert_row(connection, proposals, row))


def all_proposals(connection: Connection, *conditions: ColumnElement[bool]) -> list[Proposal]:
    """Return the proposals that meet the conditions, oldest first."""
    of = proposals.c
    columns = of["status", "gap", "name", "cause", "trials", "practice", "phase", "accepted_as"]
    renamed = of.id.label("number"), of.command.label("check"), runs.c.name.label("run")
    query = select(*columns, *renamed, postmortems.c.task).where(*conditions).order_by(of.id)
    rows = connection.execute(query.select_from(proposals.join(postmortems).join(runs)))
    return [Proposal(**{**row._asdict(), "trials": json.loads(row.trials)}) for row in rows]


def find_proposal(connection: Connection, number: int) -> Proposal:
    if not (0 < number < 2**31 and (found := all_proposals(connection, proposals.c.id == number))):
        raise InputError(f"there is no proposal {number}; `sla practices proposals` lists them")
    return found[0]


def decide(
    connection: Connection, number: int, status: str, accepted_as: str | None = None
) -> Proposal:
    """Set the status of an open proposal, or raise `InputError` if it is decided already."""
    find_proposal(connection, number)
    values = {"status": status, "accepted_as": accepted_as, "decided_at": datetime.now(UTC)}
    undecided = update(proposals).where(proposals.c.id == number, proposals.c.status == "open")
    if not connection.execute(undecided.values(values)).rowcount:
        raise InputError(f"proposal {number} is {find_proposal(connection, number).status} already")
    return find_proposal(connection, number)


def _practices_config(config: str) -> PracticesConfig:
    return PracticesConfig.model_validate(json.loads(config).get("practices", {}))


def _chosen(library: PracticeStore, choices: Sequence[str]) -> dict[str, Practice]:
    try:
        return library.chosen(choices)
    except InputError as error:
        raise InputError(f"practices.use: {error}") from None
