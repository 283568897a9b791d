"""Which practices a run has in force, and which each of its contexts held."""

import json
from collections.abc import Sequence

from sqlalchemy import insert, update

from evaluators.settings import InputError
from orchestrator.config.practices import PracticesConfig
from orchestrator.search.practices import Practice, Rule
from orchestrator.store.history import History
from orchestrator.store.moment import Moment
from orchestrator.store.practices import tables as t
from orchestrator.store.practices.library import Library
from orchestrator.store.practices.proposals import find_proposal
from orchestrator.store.tables import events, settings


class Rules(Moment):
    @classmethod
    def of(cls, history: History) -> "Rules":
        return cls(history.connection, history.content, history.run_id, history._as_of)

    def in_force(self) -> list[Rule]:
        rows = sorted(self._find(t.rules, before="ended_seq"), key=lambda row: row.label)
        return [Rule(Practice.model_construct(**json.loads(r.practice)), r.proposal) for r in rows]

    def follow_settings(self, config: str, seq: int, epoch: int) -> None:
        """Before `config` is stored. Only what it changes is looked up in the library, so that a
        fork which tries one thing differs from its parent in nothing else."""
        before, after = self._configured(), _section_of(config)
        if before == after:
            return
        library = Library(self.connection)
        if after.use != before.use:
            chosen = _chosen(library, after.use)
        else:
            chosen = {r.practice.name: r.practice for r in self.in_force() if not r.proposal}
            if restored := set(before.without) - set(after.without):
                chosen |= {n: p for n, p in _chosen(library, after.use).items() if n in restored}
        self._put_in_force(self._rules_for(after, library, chosen), seq, epoch)

    def refresh(self, seq: int, epoch: int) -> None:
        """Takes up the library as it is now. A practice that has been retired drops out."""
        config, library = self._configured(), Library(self.connection)
        retired = {name for name, found in library.versions.items() if found[-1].retired}
        chosen = _chosen(library, [choice for choice in config.use if choice not in retired])
        self._put_in_force(self._rules_for(config, library, chosen), seq, epoch)

    def add_readings(self, invocation: int, rules: Sequence[Rule]) -> None:
        for rule in rules:
            row = self._row(rule, invocation) | {"phase": rule.practice.phase, "held": rule.held}
            self.connection.execute(insert(t.readings), row)

    def was_reported(self, kind: str, detail: str) -> bool:
        return bool(self._find(events, limit=1, kind=kind, detail=detail))

    def _configured(self) -> PracticesConfig:
        row = self._latest(settings)
        return _section_of(row.config) if row else PracticesConfig()

    def _rules_for(
        self, config: PracticesConfig, library: Library, chosen: dict[str, Practice]
    ) -> list[Rule]:
        try:
            for name in config.without:
                library.history(name)
        except InputError as error:
            raise InputError(f"practices.without: {error}") from None
        rules = [Rule(practice) for name, practice in chosen.items() if name not in config.without]
        return rules + [self._on_trial(number) for number in dict.fromkeys(config.proposals)]

    def _on_trial(self, number: int) -> Rule:
        try:
            proposal = find_proposal(self.connection, number)
        except InputError as error:
            raise InputError(f"practices.proposals: {error}") from None
        if proposal.check:
            raise InputError(
                f"practices.proposals: proposal {number} is a check; to try it, set "
                f"workers.runbook to what `sla practices runbook {number}` prints"
            )
        return Rule(proposal.as_practice(), number)

    def _put_in_force(self, rules: Sequence[Rule], seq: int, epoch: int) -> None:
        present, of = {rule.label for rule in self.in_force()}, t.rules.c
        gone = of.label.in_(present - {rule.label for rule in rules}) & of.ended_seq.is_(None)
        ending = update(t.rules).where(self._visible(t.rules), gone)
        self.connection.execute(ending.values(ended_seq=seq))
        for rule in rules:
            if rule.label not in present:
                copy = {"practice": rule.practice.model_dump_json(), "since_epoch": epoch}
                self.connection.execute(insert(t.rules), self._row(rule, seq) | copy)

    def _row(self, rule: Rule, seq: int) -> dict[str, object]:
        names = {"label": rule.label, "name": rule.practice.name, "version": rule.practice.version}
        return {"run_id": self.run_id, "seq": seq, "proposal": rule.proposal, **names}


def _section_of(config: str) -> PracticesConfig:
    return PracticesConfig.model_validate(json.loads(config).get("practices", {}))


def _chosen(library: Library, choices: Sequence[str]) -> dict[str, Practice]:
    try:
        return library.chosen(choices)
    except InputError as error:
        raise InputError(f"practices.use: {error}") from None
