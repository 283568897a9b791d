"""Settings that cannot act, and a budget that cannot end a run, get warnings."""

import pytest
from structlog.testing import capture_logs

import orchestrator
from orchestrator.api.doctor import diagnose
from orchestrator.api.run import resubmit
from orchestrator.config.load import read_config
from orchestrator.config.unused import setting_warnings
from tests.doctor.test_configs import NAMES

WITH_MODEL = {"task": "count-primes", "model": "openai/m", "budget": {"tokens": "1M"}}
NO_MODEL = ["model=null", "advisor.agent=none", "workers={agent: command, command: [x]}"]
TRIALS = [*NO_MODEL, "budget={trials: 1}", "budget.tokens=null"]
TLS = "cluster={address: 'tls://h:1', tls: {ca_file: a, cert: b}, insecure: true}"


def warnings_of(source, *overrides):
    return setting_warnings(read_config(source, overrides)[0])


@pytest.mark.parametrize(
    ("overrides", "opening"),
    [
        (NO_MODEL, "the run will never end by itself: it calls no model, so budget.tokens cannot"),
        ([*NO_MODEL, "budget.usd=5"], "the run will never end by itself"),
        ([*TRIALS, "budget.usd=5"], "budget.usd has no effect"),
        ([*TRIALS, "gateway.concurrency=2"], "gateway.concurrency has no effect"),
        (["budget.usd=5", "model.prices={input: 0, output: 0}"], "budget.usd has"),
        (["advisor.model=openai/a", "workers.model=openai/w"], "model has"),
        (["advisor.agent=none", "workers.models=[openai/w]"], "model has"),
        (["advisor={agent: none, model: openai/a}"], "advisor.model has"),
        (["advisor={agent: none, timeout: 1m, retries: 0}"], "advisor.timeout, advisor.retries"),
        (["advisor.agent=none", "search.lost_gains=false"], "search.lost_gains has"),
        (["advisor.agent=none", "context.form=compact"], "context.form has"),
        (["advisor.memory=1GB"], "advisor.memory has"),
        (["workers={agent: rewrite, memory: 1GB, processes: 9}"], "workers.memory, workers.proc"),
        (["budget.epochs=3", "budget.patience=3"], "budget.patience has"),
        (["practices={size: 500, without: x}"], "practices.without, practices.size have"),
        (["cluster={send: trials, patience: 5s}"], "cluster.send, cluster.patience have"),
        ([TLS], "cluster.insecure has"),
    ],
)
def test_a_setting_that_cannot_act_is_named(overrides, opening):
    [warning] = warnings_of(WITH_MODEL, *overrides)
    assert warning.startswith(opening)


@pytest.mark.parametrize(
    "overrides",
    [
        TRIALS,
        ["advisor={agent: none, timeout: 30m, retries: 2}", "cluster.send=both"],  # the defaults
        ["advisor.model=openai/a", "workers.memory=1GB", "gateway.concurrency=1"],
        ["workers={agent: rewrite, memory: 1GB}", "cluster.address=tcp://127.0.0.1:1"],
        ["advisor.agent=none", "workers.agent=rewrite", "context.form=compact"],
        ["budget.epochs=3", "budget.patience=2", "practices={use: all, size: 500}"],
    ],
)
def test_a_setting_that_can_act_is_not(overrides):
    assert warnings_of(WITH_MODEL, *overrides) == []


@pytest.mark.parametrize("name", NAMES)
def test_a_ready_configuration_has_no_warning(name):
    assert warnings_of(name, "task=count-primes") == []


def test_submit_resume_and_the_doctor_warn_and_go_on(project):
    workers = project.agent("w", "submit(1)", count=1)
    config = project.configure(workers=workers, budget={"trials": 1}, cluster={"send": "trials"})
    warning = "cluster.send has no effect, since there is no cluster.address"
    with capture_logs() as logs:
        orchestrator.submit(config, name="r", db=project.db)
        resubmit("r", db=project.db)
        assert project.resume().status == "finished"
    assert [line["event"] for line in logs].count(warning) == 3
    diagnosis = diagnose(config)
    found = [(each.status, each.detail) for each in diagnosis.findings if each.check == "settings"]
    assert (diagnosis.ok, found) == (True, [("warning", warning)])
