import os

import anyio
import pytest

from evaluators.settings import InputError
from orchestrator.engine.runbook_trial import runbook_status_within
from orchestrator.runbook import check_runner, messages
from orchestrator.runbook.executor import LocalCheckExecutor
from orchestrator.runbook.runner import MoveRefused, RunbookRunner
from orchestrator.store import runbooks
from orchestrator.store.user_sql import read_only_query

pytestmark = pytest.mark.anyio


class Says:
    def __init__(self, answer):
        self.answer, self.asked = answer, []

    async def confirms(self, question):
        self.asked.append(question)
        return self.answer


def gated(checks, edge="b"):
    return f"nodes:\n  a:\n    before_transfer: {checks}\n    next: {edge}\n  b:\n"


async def test_each_kind_of_check_passes_and_fails(start, tmp_path, monkeypatch):
    monkeypatch.setattr(check_runner, "MATCH_SECONDS", 1)
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "r.json").write_text('{"runs": [{"failed": 0, "note": null}]}')
    (tmp_path / "empty").touch()
    (tmp_path / "slow").write_text("a" * 99 + "!")
    os.mkfifo(tmp_path / "pipe")
    report, review = "path: r.json, cwd: d", "type: llm_review, prompt: LGTM"
    passing = [
        'run: test -f r.json -a "$STATEM_CURRENT" = a, cwd: d',
        "run: sleep 3 & echo started, timeout: 2",
        "path: d",
        "path: gone, exists: false",
        f"{report}, non_empty: true, contains: runs, not_contains: x, matches: 'fail.d'",
        f"{report}, json_path: runs.0.failed, equals: 0, one_of: [0, 1]",
        f"{report}, json_path: runs.0.note, equals: null",
        f"{review}, run: cat, accept_contains: LGTM, reject_regex: ^NO",
    ]
    failing = [
        "run: exit 3",
        "run: 'true', cwd: gone",
        "run: yes, timeout: 0.2",
        "path: gone",
        "path: gone, not_contains: x",
        "path: d, exists: false",
        "path: empty, non_empty: true",
        "path: pipe, non_empty: true",
        "path: slow, matches: (a+)+$",
        "path: slow, json_path: a",
        *(f"{report}, {wrong}" for wrong in ("contains: x", "not_contains: runs", "matches: ^r")),
        f"{report}, json_path: runs.1",
        f"{report}, json_path: runs.0.failed, equals: false",
        f"{report}, json_path: runs.0.failed, equals: null",
        f"{report}, json_path: runs.0.failed, one_of: [1]",
        f"{review}, run: cat; false",
        f"{review}, run: cat, stdin: false, accept_contains: LGTM",
        f"{review}, run: cat, reject_contains: LGTM",
        f"{review}, run: cat, accept_regex: ^NO",
        f"{review}, run: cat, reject_regex: L.TM",
    ]
    checks = passing + failing
    done = await start(gated("[" + ", ".join(f"{{{c}}}" for c in checks) + "]")).goto("b")
    results = dict(zip(checks, done.events[0].results, strict=True))
    assert [check for check, result in results.items() if result.passed] == passing
    assert max(len(result.output) for result in results.values()) <= 4000
    assert (results[passing[0]].strength, results[passing[-1]].strength) == ("system", "model")
    assert done.state.phase == "a"


async def test_a_move_goes_in_order_and_only_blocking_failures_stop_it(start, tmp_path):
    log = "run: echo $STATEM_PURPOSE $STATEM_CURRENT >> log"
    runtime = start(f"""
        nodes:
          a:
            before_transfer: [{{{log}}}, {{path: x, blocking: false}}]
            out_hook: [{{{log}}}, {{path: x, on_failure: continue}}]
            next: {{to: b, condition: {{{log}}}, hook: [{{{log}}}, {{path: ready}}]}}
          b:
            in_hook: [{{{log}}}, {{path: x}}]
        """)
    await runtime.add_checks(f"- {log}", "mine")
    assert not (await runtime.goto("b")).moved
    (tmp_path / "log").replace(tmp_path / "ready")
    done = await runtime.goto("b")
    assert (tmp_path / "log").read_text().splitlines() == [
        *("before_transfer a", "dynamic_before_transfer a", "condition a"),
        *("out_hook a", "hook a", "in_hook b"),
    ]
    assert (done.moved, done.ok, done.state.status) == (True, False, "finished")
    assert "The move stands" in messages.outcome(done, "rb")


async def test_a_repair_edge_stays_open_and_attempts_are_capped_for_each_visit(start):
    runtime = start("""
        nodes:
          verify:
            before_transfer: {run: "false"}
            next: [{to: done, max_attempts: 2}, {to: mend, repair: true}]
          mend: {next: verify}
          done:
        """)
    for _ in range(2):
        assert not (await runtime.goto("done")).moved
    with pytest.raises(MoveRefused, match="all 2 attempts"):
        await runtime.goto("done")
    assert (await runtime.goto("mend")).moved
    with pytest.raises(MoveRefused, match="its exits: verify"):
        await runtime.goto("done")
    assert "2 of 2 attempts left" in messages.outcome(await runtime.goto("verify"), "rb")


async def test_an_agent_attests_but_only_a_person_passes_a_persons_check(start, tmp_path):
    checks = "[{path: f}, {items: [Read]}, {prompt: Ship}, Sure, {type: llm_review}]"
    runtime = start(gated(checks, "{to: b, max_attempts: 3}"))
    runtime.approver = unasked = Says(True)
    assert not (await runtime.goto("b", "I did")).moved
    assert unasked.asked == []
    (tmp_path / "f").touch()
    runtime.approver = None
    assert (await runtime.goto("b")).state.status == "open"
    done = await runtime.goto("b", "I read it")
    assert [(r.strength, r.passed) for r in done.events[0].results] == [
        *(("system", True), ("attested", True)),
        *[("person", False)] * 3,
    ]
    assert done.state.status == "waiting"
    assert await runtime.may_stop("s", retries=1, seconds=60)
    runtime.approver = Says(False)
    assert not (await runtime.goto("b", "I read it")).moved
    runtime.approver = Says(True)
    assert (await runtime.goto("b", "I read it")).moved  # waiting used no attempt


async def test_attesting_sentences_leaves_manual_checks_to_a_person(start):
    runtime = start(gated("[Sure, {type: manual, prompt: Ship}]"), attest_sentences=True)
    [move] = (await runtime.goto("b", "yes")).events
    assert [obstacle.what for obstacle in move.obstacles] == ["Ship"]


async def test_added_checks_follow_the_rules_and_end_with_the_visit(start, tmp_path):
    rules = "{required: true, require_reason: true, allow_types: [predicate, manual]}"
    runtime = start(f"nodes: {{a: {{dynamic_before_transfer: {rules}, next: a}}}}")
    for text, said in [("- path: f", "needs a reason"), ("- {run: x, reason: r}", "allows")]:
        with pytest.raises(InputError, match=said):
            await runtime.add_checks(text, "mine")
    with pytest.raises(MoveRefused, match="at most 100,000 characters"):
        await runtime.add_checks("- {path: f, reason: r}  # " + "x" * 100_000, "mine")
    for idle in ("[]", "- {path: f, reason: r, blocking: false}", "- {prompt: Stop, reason: r}"):
        await runtime.add_checks(idle, "mine")
        done = await runtime.goto("a")
        assert (done.moved, done.state.status) == (False, "open")
    await runtime.add_checks("checks: [{path: f, reason: r}]", "mine")
    assert not (await runtime.goto("a")).moved
    (tmp_path / "f").touch()
    assert (await runtime.goto("a")).moved
    assert not (await runtime.goto("a")).moved


async def test_a_proposal_changes_nothing_until_a_person_accepts_it(start):
    runtime = start(gated("{run: 'false'}"))
    for approver in (None, Says(False)):
        await runtime.propose(gated("[]"), "it is flaky")
        runtime.approver = approver
        if approver:
            await runtime.review()
        with pytest.raises(MoveRefused):
            await runtime.review()
        assert not (await runtime.goto("b")).moved

    class Slow:
        async def confirms(self, question):
            await runtime.propose("nodes: [done]", "swapped")
            return True

    await runtime.propose(gated("[]"), "it is flaky")
    runtime.approver = Slow()
    with pytest.raises(MoveRefused, match="changed while you read"):
        await runtime.review()
    runtime.approver = Says(True)
    assert (await runtime.review()).state.phase == "done"
    assert "-    before_transfer: {run: 'false'}" in runtime.approver.asked[0]


async def test_old_notes_give_way_to_the_failure_in_a_small_context(start):
    runtime = start(gated("{run: 'echo $((6*7)) is wrong; seq 300; false'}"))
    for number in range(10):
        await runtime.save(f"note {number} " + "x" * 1500)
    state = (await runtime.goto("b")).state
    text, is_cut = runbook_status_within(6000, state, sent_back=True)
    assert (is_cut, len(text) <= 6000, "note 0" in text) == (True, True, False)
    assert all(kept in text for kept in ("note 9", "42 is wrong", "goto b"))
    assert not runbook_status_within(60_000, state, sent_back=True)[1]


async def test_the_stop_hook_is_capped_in_retries_and_in_time(start):
    runtime = start("nodes: {a: {next: a}}")
    answers = []
    for _ in range(4):
        answers.append(await runtime.may_stop("one", retries=2, seconds=600))
        await runtime.goto("a")
    assert answers == [False, False, True, True]
    assert not await runtime.may_stop("two", retries=9, seconds=600)
    await anyio.sleep(0.02)
    assert await runtime.may_stop("two", retries=9, seconds=0.01)


async def test_of_two_moves_at_once_one_wins_and_all_is_on_record(stored, tmp_path):
    meet = "touch $ME; until test -f b -a -f c; do sleep 0.01; done; printf '\\0'"
    text = f"nodes:\n a:\n  before_transfer:\n   run: {meet}\n  next: [b, c]\n b:\n c:"
    store, won = stored(text), []

    async def move(target):
        runtime = RunbookRunner(store, LocalCheckExecutor(tmp_path), variables={"ME": target})
        await runtime.save(f"\0{target}", hooks=False)
        try:
            won.append((await runtime.goto(target)).state.phase)
        except MoveRefused as refusal:
            won.append(str(refusal))

    async with anyio.create_task_group() as group:
        group.start_soon(move, "b")
        group.start_soon(move, "c")
    state = await store.read()
    assert won == [state.phase, f"the run changed meanwhile, and is in {state.phase}; look again"]
    assert len(state.notes) == 2
    assert not await store.commit(state.but(phase="a"), None)
    query = "SELECT name, run, event, target, strength FROM v_runbook_checks"
    [row] = read_only_query(store.database, query).as_dicts()
    assert list(row.values()) == ["one", None, "goto", state.phase, "system"]
    with store.database.reading() as connection:
        [(_, last)] = runbooks.history_of(connection, store.id, tail=1)
    assert (last.event, last.results[0].passed) == ("goto", True)
