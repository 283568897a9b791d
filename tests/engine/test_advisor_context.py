"""Profiles and requests for files, in whole runs."""

import json
from contextlib import closing

import pytest
from sqlalchemy import select

import orchestrator
from orchestrator.config.load import load_run_spec
from orchestrator.config.model import ModelConfig
from orchestrator.engine import epoch
from orchestrator.gateway import Prompt
from orchestrator.gateway.dialects.base import dialect_class
from orchestrator.store.database import Database
from orchestrator.store.run.history import History
from orchestrator.store.schema import search as t
from tests.support.projects import fenced, is_advisor, plan
from tests.support.provider import ScriptedProvider

# It fails for a candidate whose value is 2.
PROFILE = """profile: |
  python -c 'from solution import value; print("profiled", value(), 1 // (value() - 2))'"""


def with_a_large_file(project, top=""):
    project.judge("return value", top=f"focus: [solution.py]\n{top}")
    project.write("task/seed/tables.py", "TABLE_TEXT = 1\n" + "# filler\n" * 2000)


def advisor_contexts(project):
    return project.column("select text from v_contexts where role = 'advisor' order by invocation")


def test_each_best_is_profiled_and_contexts_can_be_rebuilt_from_the_database(
    project_on_each_db, monkeypatch
):
    project, built = project_on_each_db, []
    with_a_large_file(project, PROFILE)
    plans = iter([plan("a"), '{"files": ["tables.py:1-1"]}', plan("a"), plan("a")])
    values, build = iter([1, 2, 3]), epoch.advisor_context

    def remembering(run, history, **arguments):
        built.append((run, arguments))
        return build(run, history, **arguments)

    monkeypatch.setattr(epoch, "advisor_context", remembering)
    with ScriptedProvider(
        lambda r: next(plans) if is_advisor(r) else fenced(next(values))
    ) as model:
        status = project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=model,
            budget={"epochs": 3, "tokens": "1M"},
        )
    assert status.best_score == 3
    seed, own, asked, inherited = contexts = advisor_contexts(project)
    assert "profiled 0" in seed
    assert all("profiled 1" in text for text in (own, inherited))
    assert ["that of 1.1.1" in text for text in (own, inherited)] == [False, True]
    assert ["TABLE_TEXT" in text for text in contexts] == [False, False, True, False]
    assert any(
        asked.endswith(request.body["messages"][-1]["content"]) for request in model.requests
    )
    [failure] = project.column("select detail from v_events where kind = 'profile-failed'")
    assert "ZeroDivisionError" in failure

    seqs = project.column("select invocation from v_contexts where role = 'advisor' order by 1")
    with closing(Database(project.db)) as database, database.reading() as connection:
        run_id = connection.scalar(select(t.runs.c.id))
        for seq, (run, arguments), text in zip(seqs, built, contexts, strict=True):
            then = History(connection, database.content, run_id, as_of=seq - 1)
            assert build(run, then, **arguments).text == text


@pytest.mark.parametrize(("requests", "invocations"), [(0, 2), (2, 4)])
def test_an_advisor_that_only_asks_is_stopped_and_its_reasoning_reaches_no_other(
    project, requests, invocations
):
    with_a_large_file(project, PROFILE)
    asking = """print('My secret thought. {"files": ["tables.py"]}')"""
    project.run(
        advisor=project.agent("a", asking, retries=1, file_requests=requests),
        workers=project.agent("w", "", count=1, trials=1),
        search={"profile": False},
        budget={"epochs": 1},
    )
    contexts = advisor_contexts(project)
    assert len(contexts) == invocations
    assert ("TABLE_TEXT" in contexts[-1]) == bool(requests)
    assert not [text for text in contexts if "secret thought" in text or "profiled" in text]


@pytest.mark.parametrize("name", ["paper", "paper-kernel"])
def test_the_papers_method_has_none_of_this(name):
    config = load_run_spec(name, ["task=count-primes"]).config
    assert not any([config.search.focus, config.search.profile, config.advisor.file_requests])


@pytest.mark.parametrize(
    ("api", "name", "mark"),
    [
        ("anthropic", "m", "cache_control"),
        ("openai-responses", "gpt-5.6", "prompt_cache_breakpoint"),
        ("openai-chat", "gpt-6-sol", "prompt_cache_breakpoint"),
        ("openai-responses", "gpt-5.5", None),
        ("openai-chat", "m", None),
    ],
)
def test_the_stable_part_has_the_cache_mark_that_its_model_needs(api, name, mark):
    dialect = dialect_class(api)(ModelConfig(api=api, name=name))
    sent = json.dumps(dialect.validate(dialect.build_request(Prompt("STABLE", "rest"))).body)
    assert f'"STABLE", "{mark}"' in sent if mark else "cache" not in sent


def test_check_warns_of_a_focus_and_a_profile_that_show_nothing(project):
    top = "focus: [solution.py, private/judge.py]\nprofile: exit 7"
    project.judge("return value", top=top)
    warnings = "\n".join(orchestrator.check(project.folder / "task").warnings)
    assert "'private/judge.py', which matches no file" in warnings
    assert "'solution.py'" not in warnings
    assert "exited with 7" in warnings
