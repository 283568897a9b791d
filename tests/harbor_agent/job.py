"""Runs one real Harbor job against scripted providers. Start it where there is only loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.agent_clis import KEY, MODELS, MODULES, ROOT
from tests.support.provider import Reply, ScriptedProvider

HARBOR = ROOT / ".cache" / "harbor" / "bin"
PRICES = {"input": 2, "output": 10}
SHELLS = {
    "builtin": ("shell", "command"),
    "codex": ("exec_command", "cmd"),
    "claude": ("Bash", "command"),
}
STILL_RUNNING = re.compile(r"Process running with session ID (\d+)")  # Codex waits 30 s at most
CHECKS = 'checks: [{run: "test $(cat sum.txt) = 5050", reason: the sum}]'
ADD_CHECKS = f"cd /tmp; echo '{CHECKS}' >mine.yaml; statem dynamic write mine.yaml"
BEAT = "while touch heartbeat; do sleep 0.2; done"
HEARTBEAT = f"setsid sh -c '{BEAT}' >/dev/null 2>&1 &"
NEVER_ENDS = f"echo 5050 >sum.txt; {BEAT}"  # it would be rewarded if it were left running
FIRST = [
    "statem save 'the sum is 1 + ... + 100'; statem goto execute; env; ls -R /logs",
    "echo 5000 >sum.txt; statem goto verify",
    # The copy of the state is for scripts to read, and moves nothing.
    f'echo \'{{"current": "handoff"}}\' >/tmp/statem-state/runs/step-1/state.json; {ADD_CHECKS}',
    "statem goto handoff --yes; echo status $?; statem goto out_of_time",
]
GIVES_UP = f"statem goto execute; statem goto verify; {ADD_CHECKS}; statem goto handoff"
HANGS = "echo '[{run: sleep 1000, reason: none}]' >/tmp/hangs; statem dynamic write /tmp/hangs"
SECOND = [
    # A move ends with the command that asked for it, or it would bar all later ones.
    f"{HANGS}; timeout 4 statem goto handoff; until statem goto repair; do sleep 1; done",
    f"echo 5050 >sum.txt; {HEARTBEAT} statem goto verify",
    f"{ADD_CHECKS}; statem goto handoff",
]


def shell(worker, command):
    tool, argument = SHELLS[worker]
    patience = {"yield_time_ms": 120_000} if worker == "codex" else {}
    return Reply(tool_calls=[(tool, {argument: command, **patience})])


def following(worker, first, second=()):
    """Return a script that runs `first` and stops, and runs `second` when it is sent back."""

    def script(request):
        commands = second if "An earlier agent stopped" in request.text else first
        running = [STILL_RUNNING.search(result) for result in request.tool_results]
        if running and running[-1]:
            return Reply(tool_calls=[("write_stdin", {"session_id": int(running[-1][1])})])
        done = running.count(None)
        return shell(worker, commands[done]) if done < len(commands) else "I have finished."

    return script


def spending(request):
    return shell("builtin", f"echo {len(request.tool_results)}")


def agent(worker="builtin", timeout=None, **options):
    model = MODELS.get(worker, {"api": "openai-chat", "name": "scripted"})
    options = {"worker": worker, "tokens": "1M", "model_settings": model, **options}
    if worker != "builtin":
        options["executable"] = str(MODULES / ".bin" / worker)
    return {
        "name": "orchestrator.harbor.agent:RunbookAgent",
        "model_name": f"openai/{model['name']}",
        "override_timeout_sec": timeout,
        "kwargs": options,
    }


def cases():
    return {
        "builtin": (agent(practices="all"), following("builtin", FIRST, SECOND)),
        "codex": (agent("codex"), following("codex", FIRST, SECOND)),
        "claude": (agent("claude"), following("claude", FIRST, SECOND)),
        "spending": (agent(tokens="8k"), spending),
        "quitting": (agent(resumes=1), following("builtin", [GIVES_UP])),
        # Last, when the others' starts no longer compete for the time that it has to stop in.
        "dawdling": (agent(timeout=30), following("builtin", [NEVER_ENDS])),
    }


def run(folder, task, cases):
    """Run the cases as one job in `folder`, and write what each provider saw beside it."""
    plugins = folder / "docker" / "cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(HARBOR / "docker-compose")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "PYTHONPATH": str(ROOT),
        "DOCKER_HOST": os.environ["SLA_TEST_DOCKER_HOST"],
        "DOCKER_CONFIG": str(plugins.parent),
        "HARBOR_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "SLA_TEST_KEY": KEY,
    }
    with ExitStack() as stack:
        agents, providers = [], {}
        for name, (config, script) in cases.items():
            providers[name] = provider = stack.enter_context(ScriptedProvider(script))
            address = {"base_url": provider.base_url, "api_key_env": "SLA_TEST_KEY"}
            options = config["kwargs"] | {"variables": {"CASE": name}}
            options["model_settings"] = options["model_settings"] | address | {"prices": PRICES}
            agents.append(config | {"kwargs": options})
        job = {"job_name": "job", "agents": agents, "tasks": [{"path": str(task)}]}
        (folder / "job.json").write_text(json.dumps(job | {"n_concurrent_trials": 3}))
        command = [HARBOR / "harbor", "run", "--config", "job.json", "--yes"]
        subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, check=True)
    seen = {
        name: {"tokens": each.tokens_served, "requests": [r.text for r in each.requests]}
        for name, each in providers.items()
    }
    (folder / "providers.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    run(Path(sys.argv[1]), Path(__file__).with_name("task"), cases())
