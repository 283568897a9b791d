"""Stores the tuner's steps and reports. A study is rebuilt from them whenever it goes on."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Row, func, select

from orchestrator.search.evidence import TuningResult
from orchestrator.search.lanes import Candidate
from orchestrator.search.tuning.marks import Setting
from orchestrator.search.tuning.study import MOST_STEPS, ConstantReport, StudyReport, TuningStep
from orchestrator.store.run.rows import RowWriter
from orchestrator.store.run.scores import Scores
from orchestrator.store.schema import search as t
from orchestrator.store.schema.columns import timestamp
from orchestrator.store.schema.tuning import tuning_steps, tunings

_MOST_TRIALS = 3000  # of one epoch
_REPORTS_READ = 8
_REPORTS_SHOWN = 2
_EPOCHS_SHOWN = 3  # of a report on another candidate than the best


@dataclass(frozen=True)
class StepRecord:
    """A step, with where it belongs and what it cost."""

    study: str
    parent: int
    step: TuningStep
    feedback: str
    evaluations: int
    seconds: float


@dataclass(frozen=True)
class OfferedSetting:
    """A setting that has become a candidate, and challenged the best."""

    setting: Setting
    parent: Candidate
    candidate: Candidate
    outcome: str | None


class TuningReader(Scores):
    """The part of `History` that reads what the tuner has done, and what it has to work with."""

    def tuning_steps(self, study: str) -> list[TuningStep]:
        rows = self._find(tuning_steps, ("id",), MOST_STEPS, study=study)
        return [
            TuningStep(
                json.loads(r.setting), r.status, r.score, r.untuned, json.loads(r.metrics or "{}")
            )
            for r in rows
        ]

    def has_unreported_steps(self, study: str) -> bool:
        last_step = self._largest(tuning_steps, "seq", study=study)
        return last_step > self._largest(tunings, "seq", study=study)

    def offered_settings(self, study: str) -> list[OfferedSetting]:
        offered = []
        for row in self._find(tunings, ("seq",), study=study):
            if row.candidate is not None:
                candidate = self.candidate(row.candidate)
                offer = self._one(t.offers, epoch=candidate.rank.epoch, number=candidate.rank.trial)
                outcome = offer.outcome if self._has_happened(offer.end_seq) else None
                setting, parent = json.loads(row.setting), self.candidate(row.parent)
                offered.append(OfferedSetting(setting, parent, candidate, outcome))
        return offered

    def winning_settings(self) -> list[Setting]:
        """Return the latest settings that beat their untuned files, whatever program it was."""
        rows = [row for row in self._latest_reports() if row.candidate is not None]
        valid = [row for row in rows if self.candidate(row.candidate).score is not None]
        return [json.loads(row.setting) for row in valid[:_REPORTS_SHOWN]]

    def tuning_results(self, epoch: int) -> list[TuningResult]:
        """Return the latest report of each recent study, for the Advisor who plans `epoch`."""
        by_study: dict[str, TuningResult | None] = {}
        for row in self._latest_reports():
            if row.study not in by_study:
                by_study[row.study] = self._result_to_show(row, epoch)
        return list(filter(None, by_study.values()))[:_REPORTS_SHOWN]

    def tuning_used(self, epoch: int) -> tuple[int, float]:
        """Return the evaluations and the seconds that the tuner has had for an epoch."""
        of = tuning_steps.c
        sums = select(func.sum(of.evaluations), func.sum(of.seconds))
        used = self.connection.execute(sums.where(self._visible(tuning_steps), of.epoch == epoch))
        evaluations, seconds = used.one()
        return int(evaluations or 0), seconds or 0.0

    def seconds_of_trials(self, epoch: int, active_seconds: float) -> float:
        """Return for how long any of the trials that ended during an epoch was running.

        The run's `active_seconds` bound that, since a trial may span a pause.
        """
        spans = sorted((timestamp(r.started_at), timestamp(r.ended_at)) for r in self._ended(epoch))
        total = covered = 0.0
        for start, end in spans:
            total += max(end - max(start, covered), 0)
            covered = max(covered, end)
        return min(total, active_seconds - float(self._one(t.epochs, epoch=epoch).active_seconds))

    def candidates_of_trials(self, epoch: int) -> list[Candidate]:
        """Return the candidates of the trials that ended during an epoch."""
        ids = {row.candidate for row in self._ended(epoch)} - {None}
        return list(self.candidates(ids).values())

    def _ended(self, epoch: int) -> Sequence[Row[Any, Any, Any, Any]]:
        of, opened = t.trials.c, self._one(t.epochs, epoch=epoch).seq
        query = select(of.started_at, of.ended_at, of.candidate, of.end_seq).where(
            self._visible(t.trials), of.end_seq > opened
        )
        rows = self.connection.execute(query.order_by(of.end_seq).limit(_MOST_TRIALS)).all()
        return [row for row in rows if self._has_happened(row.end_seq)]

    def _latest_reports(self) -> list[Row[Any]]:
        rows = self._find(tunings, ("-seq",), _REPORTS_READ)
        version = self.judge_version() if rows else None
        return [row for row in rows if row.judge_version == version]

    def _result_to_show(self, row: Row[Any], epoch: int) -> TuningResult | None:
        parent, offered = self.candidate(row.parent), self.offered_settings(row.study)
        if parent.score is None or any(each.candidate.disqualified for each in offered):
            return None  # its gains may be a cheat's
        is_recent = epoch - row.epoch <= _EPOCHS_SHOWN
        if not is_recent and self.best().id not in (row.parent, row.candidate):
            return None
        report = json.loads(row.report)
        report["constants"] = [ConstantReport(**each) for each in report["constants"]]
        result = TuningResult(parent, StudyReport(**report), None, None)
        if row.candidate is None:
            return result
        return replace(result, candidate=offered[-1].candidate, outcome=offered[-1].outcome)


class TuningWriter(TuningReader, RowWriter):
    """The part of `Transaction` that writes the tuner's steps and reports."""

    def add_tuning_steps(self, epoch: int, records: Sequence[StepRecord]) -> None:
        for number, record in enumerate(records, self._next_id(tuning_steps)):
            columns = asdict(record)
            step = columns.pop("step")
            step |= {name: json.dumps(step[name]) for name in ("setting", "metrics")}
            self._insert(tuning_steps, id=number, epoch=epoch, **columns, **step)

    def add_tuning_report(
        self,
        study: str,
        epoch: int,
        parent: int,
        report: StudyReport,
        offered: tuple[Setting, int] | None,
    ) -> None:
        """Store a report, with the setting that it has `offered` and that candidate's id."""
        self._insert(
            tunings,
            study=study,
            epoch=epoch,
            parent=parent,
            judge_version=self.judge_version(),
            report=json.dumps(asdict(report)),
            setting=offered and json.dumps(offered[0]),
            candidate=offered and offered[1],
        )
