"""Creates an experiment's runs, with limits that keep them inside its total budget."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from evaluators.settings import Document, InputError
from orchestrator.api.experiments.budget import exceeds
from orchestrator.api.run import create
from orchestrator.config.experiment import ExperimentConfig, ForkPoint, as_overrides
from orchestrator.config.load import (
    RunSpec,
    changed_run_spec,
    has_default_usd,
    load_run_spec,
    read_config,
)
from orchestrator.engine.forks import begin_fork
from orchestrator.engine.stored_settings import stored_form, stored_run_spec, with_frozen_prices
from orchestrator.store import experiments
from orchestrator.store.database import Database
from orchestrator.store.experiments import Member, StoredExperiment
from orchestrator.store.lease import find_run, run_names
from orchestrator.store.run.create import copy_run, fork_point

Amounts = Mapping[str, float]  # by unit: tokens, usd
_OTHER_UNIT = {"tokens": "usd", "usd": "tokens"}


@dataclass(frozen=True)
class RunCreator:
    """Stores an experiment and its runs, as new runs or as forks of an existing run."""

    database: Database
    config: ExperimentConfig
    document: Document
    variants: "Variants"

    def create_missing(self) -> None:
        """Create the runs that do not exist yet."""
        with self.database.reading() as connection:
            stored = experiments.find_experiment(connection, self.config.name)
            enrolled = experiments.members_of(connection, self.config.name)
            taken = set(run_names(connection))
        wanted = self._members()
        is_new = stored is None
        if stored:
            self._refuse_changes(stored, enrolled, wanted)
        stored = stored or self._new()
        for member in wanted:
            if member.run in taken and member not in enrolled:
                cause = f"a run named {member.run!r} exists; give the experiment another name"
                raise self.document.error("name", cause)
        missing = [member for member in wanted if member.run not in taken]
        if point := self.config.fork_from:
            for repeat in sorted({member.repeat for member in missing}):
                runs = [member for member in missing if member.repeat == repeat]
                self._fork(stored, point, runs, is_new)
        elif missing:
            self._create(stored, missing, is_new)

    def _members(self) -> list[Member]:
        name = self.config.name
        return [
            Member(f"{name}.{variant}.{n}", name, variant, n, json.dumps(changes, sort_keys=True))
            for n in range(1, self.config.repeats + 1)
            for variant, changes in self.config.variants.items()
        ]

    def _new(self) -> StoredExperiment:
        total, size, point = self.config.budget, self.config.size, self.config.fork_from
        return StoredExperiment(
            self.config.name,
            self.config.basis,
            self._seq_of(point) if point else None,
            max(total.tokens // size, 1) if total.tokens else None,
            total.usd / size if total.usd else None,
        )

    def _refuse_changes(
        self, stored: StoredExperiment, enrolled: Sequence[Member], wanted: Sequence[Member]
    ) -> None:
        advice = "Only the total, `parallel`, and added variants or repeats may change"
        advice += "; for anything else, give it a new `name`"
        before, now = json.loads(stored.basis), json.loads(self.config.basis)
        changed = [key for key in now if now[key] != before[key]] + [
            "repeats" if member.repeat > self.config.repeats else f"variants.{member.variant}"
            for member in enrolled
            if member not in wanted
        ]
        if changed:
            cause = f"experiment {stored.name!r} began with something else here. {advice}"
            raise self.document.error(changed[0], cause)

    def _create(self, stored: StoredExperiment, missing: Sequence[Member], is_new: bool) -> None:
        names = dict.fromkeys(member.variant for member in missing)
        run_specs = {name: self.variants.from_scratch(name, stored.shares) for name in names}
        if is_new:
            self.variants.refuse_unaffordable([(run_spec, {}) for run_spec in run_specs.values()])
        with self.database.writing() as connection:
            experiments.enrol(connection, stored, missing)
        for member in missing:
            create(self.database, run_specs[member.variant], member.run, member.variant)

    def _seq_of(self, point: ForkPoint) -> int:
        try:
            with self.database.reading() as connection:
                parent = find_run(connection, point.run)
                return fork_point(connection, parent, point.epoch, point.tokens)
        except InputError as error:
            raise self.document.error("from", str(error)) from None

    def _fork(
        self,
        stored: StoredExperiment,
        point: ForkPoint,
        repeat: Sequence[Member],
        is_new: bool,
    ) -> None:
        """Fork one repeat's runs in one transaction, which a variant's bad settings roll back."""
        seq, content, made = stored.checkpoint or 0, self.database.content, []
        with self.database.writing() as connection:
            experiments.enrol(connection, stored, repeat)
            parent = find_run(connection, point.run)
            for member in repeat:
                tx = copy_run(connection, content, parent, seq, member.run, member.variant)
                begin_fork(tx, point.run)
                inherited = experiments.spent_so_far(connection, member.run)
                before = stored_run_spec(tx)
                run_spec = self.variants.forked(member.variant, stored.shares, before, inherited)
                tx.set_settings(stored_form(run_spec))
                made.append((run_spec, inherited))
            if is_new:
                self.variants.refuse_unaffordable(made)


@dataclass(frozen=True)
class Variants:
    """Builds the complete settings of each of an experiment's variants."""

    config: ExperimentConfig
    document: Document
    folder: Path

    def from_scratch(self, name: str, shares: Amounts) -> RunSpec:
        """Return the settings of a new run, limited to `shares` unless it has its own limit."""
        source = self.config.config or {}

        def has_own_limit(unit: str) -> bool:
            # Settings with no limit at all would not parse.
            settings, _ = read_config(source, [*changes, f"budget.{_OTHER_UNIT[unit]}=1"])
            return getattr(settings.budget, unit) is not None

        with self._in_variant(name):
            changes = self._changes(name, self.config.each.limits)
            if has_default_usd(source, changes):  # the experiment's own limits take its place
                changes.append("budget.usd=null")
            changes += [
                f"budget.{u}={share}" for u, share in shares.items() if not has_own_limit(u)
            ]
            run_spec = with_frozen_prices(load_run_spec(source, changes))
        return self._checked(name, run_spec, {})

    def forked(self, name: str, shares: Amounts, parent: RunSpec, inherited: Amounts) -> RunSpec:
        """Return the settings of a fork. The experiment's limits on spend replace the parent's."""
        allowed = {**shares, **self.config.each.limits}
        limits = {unit: inherited[unit] + amount for unit, amount in allowed.items()}
        lifted = [f"budget.{unit}=null" for unit in _OTHER_UNIT if limits]
        changes = [*lifted, *_as_settings(limits), *self._changes(name, {})]
        with self._in_variant(name):
            run_spec = with_frozen_prices(changed_run_spec(parent, changes))
        return self._checked(name, run_spec, inherited)

    def refuse_unaffordable(self, repeat: Sequence[tuple[RunSpec, Amounts]]) -> None:
        """Refuse an experiment whose total cannot pay for one repeat.

        `repeat` has a run of each variant, with the spend that the run inherits.
        """
        for unit, total in self.config.budget.limits.items():
            needed = sum(getattr(s.config.budget, unit) - had.get(unit, 0) for s, had in repeat)
            if exceeds(needed, total):
                raise self.document.error(
                    f"budget.{unit}",
                    f"one run of each variant may spend {needed:,.12g}, more than the total; "
                    f"raise it, or give the runs less with `each.{unit}`",
                )

    def _changes(self, name: str, limits: Amounts) -> list[str]:
        common, own = as_overrides(self.config.changes), as_overrides(self.config.variants[name])
        return [*_as_settings(limits), *common, *own]

    def _checked(self, name: str, run_spec: RunSpec, inherited: Amounts) -> RunSpec:
        """Return `run_spec`, or refuse it if its limits cannot keep the total."""
        totals = self.config.budget.limits
        if run_spec.config.models and not totals:
            cause = (
                "an experiment that calls a model needs a total: `budget.tokens` or `budget.usd`"
            )
            raise self.document.error("budget", cause)
        for unit in totals:
            limit, had = getattr(run_spec.config.budget, unit), inherited.get(unit, 0)
            if limit is None:
                cause = f"to keep the total, its runs need a limit; set `each.{unit}`"
                raise self.document.error(f"variants.{name}", cause)
            if limit <= had:
                cause = f"its budget.{unit} includes the {had:,.12g} inherited, and leaves nothing"
                raise self.document.error(f"variants.{name}", cause)
        return run_spec

    @contextmanager
    def _in_variant(self, name: str) -> Iterator[None]:
        """Resolve paths from the experiment's file, and make errors point at the variant."""
        try:
            with chdir(self.folder):
                yield
        except InputError as error:
            cause = "\n".join(line.removeprefix("--set ") for line in str(error).splitlines())
            raise self.document.error(f"variants.{name}", cause) from None


def _as_settings(limits: Amounts) -> list[str]:
    return [f"budget.{unit}={amount}" for unit, amount in limits.items()]
