"""This module serves a judge's requests. Nothing here assumes the judge's language."""

import base64
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from anyio import to_thread

from evaluators.evaluator_spec import Stage
from evaluators.judge.baseline import BaselineFailed
from evaluators.judge.candidate_process import CandidateCallFailed, CandidateProcess
from evaluators.judge.channel import NO_BODY, BadMessage, ProgramChannel, parse_json
from evaluators.judge.model_access import ModelCalls
from evaluators.judge.result import MAX_FEEDBACK, CountedBy, Evaluation, read_judge_result
from evaluators.programs import sla_wire
from evaluators.task_fields import Measure
from evaluators.text import clip


@dataclass(frozen=True)
class JudgeInputs:
    """What one evaluation is asked for. The judge is told its first four fields."""

    split: str
    seed: int
    measure: Measure
    repeat: bool  # these files have passed this judge before
    counted_by: CountedBy | None  # the only way in which instructions may be counted
    deciding_metrics: tuple[str, ...]
    commands: Mapping[str, str]  # the task's
    calls: ModelCalls | None = None


async def serve_judge(
    judge: ProgramChannel,
    candidate: CandidateProcess,
    baseline: Callable[[], AbstractAsyncContextManager[CandidateProcess]],
    inputs: JudgeInputs,
    stage: Stage | None,
) -> Evaluation:
    """Pass the judge's requests to the candidate or the baseline until it gives its result."""
    told = {name: getattr(inputs, name) for name in ("split", "seed", "measure", "repeat")}
    told["commands"] = inputs.commands
    await judge.send({**told, "stage": stage.name if stage else None})
    while True:
        request, body = await judge.receive()
        match request:
            case {"op": "result"}:
                return await to_thread.run_sync(_parse_result, body, stage, inputs)
            case {"op": "fail", "error": str(error), "baseline": True}:
                raise BaselineFailed(clip(error, MAX_FEEDBACK, unit="chars"))
            case {"op": "fail", "error": str(error)}:
                return Evaluation("failed", feedback=clip(error, MAX_FEEDBACK, unit="chars"))
        async with baseline() if request.get("baseline") else nullcontext(candidate) as process:
            try:
                answer, failure = await _answer(process, request, body), {}
            except CandidateCallFailed as failed:
                answer, failure = NO_BODY, {"error": str(failed)}
        totals = {"seconds": process.seconds, "cpu_seconds": process.cpu_seconds}
        await judge.send({**totals, **failure}, answer)


def _parse_result(body: bytes, stage: Stage | None, inputs: JudgeInputs) -> Evaluation:
    needs_score = not stage or stage.threshold is not None
    return read_judge_result(
        parse_json(body), needs_score=needs_score, keep=inputs.deciding_metrics
    )


async def _answer(candidate: CandidateProcess, request: dict[str, Any], body: bytes) -> bytes:
    match request:
        case {"op": "call", "target": str(target)}:
            file, _, function = target.rpartition(":")
            if not file or not function:
                raise BadMessage(f'a call names "file.py:function", not {target!r:.200}')
            return await candidate.call(file, function, body)
        case {"op": "run", "argv": list(argv)} if argv and all(map(_is_argument, argv)):
            stdin = await to_thread.run_sync(_stdin, body)
            result, usage = await candidate.run(argv, stdin, count=bool(request.get("count")))
            fields = ("returncode", "stdout", "stderr", "seconds", "truncated")
            completed = {name: getattr(result, name) for name in fields}
            completed |= {"cpu_seconds": usage.cpu_seconds, "instructions": usage.instructions}
            return await to_thread.run_sync(sla_wire.encode, completed)
        case {"op": "read", "path": str(path)}:
            return await to_thread.run_sync(sla_wire.encode, await candidate.read(path))
        case {"op": "restart"}:
            await candidate.restart()
            return sla_wire.encode(None)
    raise BadMessage(f"not a request: {request!r:.200}")


def _is_argument(word: object) -> bool:
    """Return whether this is text that a command can be given: no NUL or lone surrogate."""
    return isinstance(word, str) and word == clip(word, len(word), unit="chars")


def _stdin(body: bytes) -> bytes:
    try:
        match parse_json(body):
            case None:
                return b""
            case str(text):
                return text.encode()
            case {"$bytes": str(encoded)}:
                return base64.b64decode(encoded)
    except ValueError as error:
        raise BadMessage(f"a command's input cannot be encoded: {error}") from None
    raise BadMessage("a command's input must be text or bytes")
