"""Whole runs work in containers, with each kind of agent that has tools."""

import json

from tests.engine.test_judge_model import ASK, Model, judge_asks
from tests.support.agent_clis import for_each_cli
from tests.support.docker import BASE, containers_under
from tests.support.projects import is_advisor, plan, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

cli = for_each_cli()

DOCKER = {"kind": "docker", "image": BASE}
SUBMIT = f"test -e /.dockerenv && printf {json.dumps(solution(7))} > solution.py"


def assert_scored_in_docker(project, provider):
    assert project.rows("select sandbox, best_score from v_runs") == [("docker", 7)]
    assert project.column("select sum(tokens) from v_calls") == [provider.tokens_served]


def test_builtin_agents(engine, project):
    def script(request):
        if is_advisor(request):
            return plan("up")
        return (
            "Done." if request.tool_results else Reply(tool_calls=[("shell", {"command": SUBMIT})])
        )

    with ScriptedProvider(script) as provider:
        project.run(
            provider=provider,
            advisor={"agent": "builtin"},
            workers={"agent": "builtin", "count": 1, "trials": 1},
            budget={"tokens": "1M", "epochs": 1},
            sandbox=DOCKER,
        )
    assert_scored_in_docker(project, provider)
    assert containers_under(engine, project.scratch) == []


def test_a_judge_and_a_candidate_call_the_model(engine, project):
    judge_asks(project, "return ask(value + 3)", model_access="both")
    with ScriptedProvider(Model([f"```python\n{ASK}{solution('ask(4)')}```"])) as provider:
        project.run(
            provider=provider,
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            budget={"tokens": "1M", "epochs": 1},
            sandbox=DOCKER,
        )
    assert_scored_in_docker(project, provider)


def test_coding_agents(engine, project, cli):
    with ScriptedProvider(lambda r: "Done." if r.tool_results else cli.shell(SUBMIT)) as provider:
        cli.run(project, provider, sandbox=DOCKER)
    assert_scored_in_docker(project, provider)


def test_a_killed_run_leaves_no_container_and_resumes(engine, project, set_environment):
    set_environment(image=BASE)
    signs = project.scratch / "signs"
    signs.mkdir()
    signs.chmod(0o755)
    worker = f"""
        submit(current() + 1)
        if trial == 2 and not os.path.exists("{signs}/resumed"):
            open("busy", "w").close()
            while True:  # with output in flight, which the engine can no longer deliver
                print("x" * 10_000, flush=True)
                time.sleep(0.01)
    """
    config = project.configure(
        advisor=project.agent("advisor", "plan('up')"),
        workers=project.agent("worker", worker, count=1, trials=2, read=[str(signs)]),
        budget={"trials": 2},
    )
    run_process = project.start("run", config, "--name", "r")
    wait_until(lambda: list(project.scratch.glob("sla-run-*/work-*/workspace/busy")))
    [running] = containers_under(engine, project.scratch)
    run_process.kill()
    run_process.communicate()
    wait_until(lambda: not containers_under(engine, project.scratch), seconds=30)

    # One container as if the run process had died before starting it, and one of another run.
    label = running["Labels"]["sla.scratch"]
    engine.create_container(BASE, "true", labels={"sla.scratch": label})
    other = engine.create_container(BASE, "true", labels={"sla.scratch": f"{label}-other"})
    (signs / "resumed").touch()
    project.resume()
    assert [each["Id"] for each in containers_under(engine, project.scratch)] == [other["Id"]]
    engine.remove_container(other)
    assert project.column("select outcome from v_trials order by trial") == [
        "kept",
        "interrupted",
        "kept",
    ]
    assert project.rows("select sandbox, best_score from v_runs") == [("docker", 2)]


def test_coding_agents_in_an_adopted_image(donor, project, set_environment, cli):
    set_environment(image=BASE, workdir="/app")
    command = f'test "$PWD" = /app && {SUBMIT}'
    with ScriptedProvider(lambda r: "Done." if r.tool_results else cli.shell(command)) as provider:
        cli.run(project, provider, sandbox={"kind": "docker"})
    assert_scored_in_docker(project, provider)
