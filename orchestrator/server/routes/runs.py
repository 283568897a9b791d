"""Defines the routes that read runs, whether or not they are live."""

import io
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse

from orchestrator.analysis.comparison import Comparison
from orchestrator.api.compare import compare as compare_runs
from orchestrator.errors import InputError
from orchestrator.server.dependencies import Location, RunName, TheRecords
from orchestrator.store.read.status import (
    CandidateDetails,
    CandidateSummary,
    Guidance,
    Invocation,
    RunStatus,
)

router = APIRouter(prefix="/api", tags=["inspecting"])
Candidate = Annotated[str, Query(description="An id, a label such as 2.1.3, `seed` or `best`.")]
Names = Annotated[Sequence[RunName], Query(description="May be repeated.")]
Trial = Annotated[int | str | None, Query(description="An id, or a label such as 2.1.3.")]
Number = Annotated[int | None, Query(ge=1, le=2**62)]


@router.get("/runs")
def runs(records: TheRecords) -> list[RunStatus]:
    """Where each run stands, oldest first."""
    return [records.status(name) for name in records.runs()]


@router.get("/status")
def status(records: TheRecords, run: RunName) -> RunStatus:
    """Where one run stands."""
    return records.status(run)


@router.get("/lineage")
def lineage(
    records: TheRecords, run: RunName, candidate: Candidate = "best"
) -> list[CandidateSummary]:
    """The steps from the seed to a candidate."""
    return records.lineage(run, candidate)


@router.get("/candidate")
def candidate(records: TheRecords, run: RunName, candidate: Candidate = "best") -> CandidateDetails:
    """Where a candidate came from, what the judge said, and the names of its files."""
    return records.candidate(run, candidate)


@router.get("/file", response_class=Response)
def file(records: TheRecords, run: RunName, path: str, candidate: Candidate = "best") -> Response:
    """The bytes of one of a candidate's files."""
    content = records.files(run, candidate).get(path)
    if content is None:
        raise InputError(f"candidate {candidate} has no file {path!r}")
    return _download(content, "application/octet-stream", "attachment")


@router.get("/diff", response_class=PlainTextResponse)
def diff(records: TheRecords, run: RunName, a: Candidate = "seed", b: Candidate = "best") -> str:
    """The change from one candidate to another."""
    return records.diff(run, a, b)


@router.get("/invocations")
def invocations(
    records: TheRecords, run: RunName, trial: Trial = None, epoch: Number = None
) -> list[Invocation]:
    """The contexts and transcripts of a trial, or of an epoch's Advisor."""
    return records.invocations(run, trial=trial, epoch=epoch)


@router.get("/export", response_class=Response)
def export(
    records: TheRecords,
    run: RunName,
    candidate: Candidate = "best",
    git: bool = False,
    squash: bool = False,
) -> Response:
    """A candidate's files as a .tar.gz; with `git`, its ancestry as commits too, or `squash`ed."""
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="sla-export-") as parent:
        folder = Path(parent) / "candidate"
        records.export(run, folder, candidate, git=git, squash=squash)
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            tar.add(folder, folder.name)
    disposition = 'attachment; filename="candidate.tar.gz"'
    response = _download(archive.getvalue(), "application/gzip", disposition)
    _add_caveats(response, records.candidate(run, candidate))
    return response


@router.get("/patch", response_class=PlainTextResponse)
def patch(
    response: Response, records: TheRecords, run: RunName, candidate: Candidate = "best"
) -> str:
    """The change from the seed, for `git apply` in the repository that the task came from."""
    _add_caveats(response, records.candidate(run, candidate))
    return records.patch(run, candidate)


@router.get("/summary", response_class=PlainTextResponse)
def summary(records: TheRecords, run: RunName) -> str:
    """The text of a pull request for the best, in Markdown."""
    return records.summary(run)


@router.get("/guidance")
def guidance(records: TheRecords, run: RunName) -> list[Guidance]:
    """The guidance in force."""
    return records.guidance(run)


@router.get("/compare")
def compare(
    db: Location,
    run: Names = (),
    experiment: Names = (),
    variant: Names = (),
    at: Annotated[Sequence[str], Query(description="Tokens, as `5M`, or a share, as `25%`.")] = (),
    target: Annotated[float | None, Query(allow_inf_nan=False)] = None,
    each: bool = False,
    mix: bool = False,
) -> Comparison:
    """Runs at equal spend."""
    return compare_runs(
        run,
        experiments=experiment,
        variants=variant,
        at=at,
        target=target,
        each=each,
        mix=mix,
        db=db,
    )


def _add_caveats(response: Response, candidate: CandidateDetails) -> None:
    for caveat in candidate.caveats:
        response.headers.append("sla-caveat", caveat)


def _download(content: bytes, media_type: str, disposition: str) -> Response:
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})
