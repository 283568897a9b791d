"""What the run process lets in and believes, and which nodes may work. No Dask is started."""

import pickle
import socket
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import anyio
import httpx2
import pytest

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import prepare_environment
from evaluators.evaluator_spec import EvaluatorSpec
from evaluators.files.tree import File, Tree
from evaluators.formats.load import load_task
from evaluators.judge.result import Evaluation
from evaluators.settings import InputError
from orchestrator.cluster.client import RunClient
from orchestrator.cluster.messages import CallBody, Disconnected, NodeFault
from orchestrator.cluster.nodes import FitNodes, Machine
from orchestrator.cluster.remote import _rechecked, _validated
from orchestrator.cluster.runtime import _run_job, refuse_reach
from orchestrator.cluster.server import open_node_server
from orchestrator.cluster.sharing import NodeUse, using_node
from orchestrator.concurrency import background_tasks
from orchestrator.config.load import load_run_spec, read_config
from orchestrator.engine.startup import environment
from orchestrator.engine.startup.cluster import _open_node_runtime
from orchestrator.gateway import server
from orchestrator.gateway.callbacks import CallbackChannel, CommandReply
from orchestrator.gateway.server import listen
from sandbox import SandboxUnavailable, select_backend
from tests.support.outside import missing

pytestmark = pytest.mark.anyio
GIB = 1 << 30


@asynccontextmanager
async def open_job(patience=60):
    """Yield a server, a job on it, the job's ticket and a node's client."""
    async with open_node_server("127.0.0.1", 0, patience) as server:
        with server.job() as job, server.ticket(job) as ticket:
            async with aclosing(RunClient(ticket)) as client:
                yield server, job, ticket, client


async def result_of(be_the_node, work=None, services=()):
    """Run a job whose node is this function, and return the evaluation that it finishes with."""

    async def claim():
        with suppress(Disconnected):
            async with client.claim(ticket) as claimed:
                await be_the_node(claimed)
                await anyio.sleep_forever()

    async with open_job() as (_, job, ticket, client), background_tasks() as tasks:
        tasks.start_soon(claim)
        return await job.run(work, Evaluation, services)


async def received(value):
    return await result_of(lambda job: job.call("finish", value))


async def is_refused(client, ticket, node=""):
    try:
        async with client.claim(ticket, node):
            return False
    except Disconnected as error:
        return "used or withdrawn" in str(error)


async def test_a_ticket_admits_once_and_only_a_fit_node():
    async with open_job() as (server, job, ticket, client):
        assert ticket.secret not in repr(ticket)
        assert not await is_refused(client, ticket)
        assert await is_refused(client, ticket)
        with server.ticket(job) as withdrawn:
            pass
        assert await is_refused(client, withdrawn)
        for node in ("fit", "unfit"):
            with server.job() as other, server.ticket(other, "fit".__eq__) as restricted:
                assert await is_refused(client, restricted, node) == (node == "unfit")
                assert other.claimed.is_set() == (node == "fit")


async def test_the_end_of_a_job_cancels_its_node_and_its_token():
    async def work():
        with pytest.raises(Disconnected, match="token has died"):
            async with client.claim(ticket):
                await anyio.sleep_forever()

    async with open_job() as (server, _, _, client), anyio.create_task_group() as tasks:
        with server.job() as job, server.ticket(job) as ticket:
            tasks.start_soon(work)
            await job.claimed.wait()
            assert (await client.post("/node/files", job.token, b"[]")).is_success
        for path in ("/node/files", "/node/calls/start"):
            assert (await client.post(path, job.token, b"[]")).status_code == 401


async def test_a_node_that_closes_its_connection_has_lost_the_job():
    async with open_job() as (_, job, ticket, client):
        async with client.claim(ticket):
            pass
        with pytest.raises(Disconnected, match="closed"):
            await job.run(None, Evaluation)


async def test_a_node_talks_only_to_the_run_whose_certificate_it_was_given():
    async with (
        open_job() as (_, _, ticket, _),
        open_job() as (_, _, elsewhere, _),
        aclosing(RunClient(replace(ticket, url=elsewhere.url))) as client,
    ):
        with pytest.raises(Disconnected, match="CERTIFICATE_VERIFY_FAILED"):
            async with client.claim(elsewhere):
                pass


async def test_a_node_reports_a_claim_that_got_no_answer_but_not_one_that_came_too_late():
    async with open_job() as (_, _, ticket, client), client.claim(ticket) as check:
        assert await _run_job(check, None, ticket)
        async with (
            open_job() as (_, _, elsewhere, _),
            aclosing(RunClient(replace(ticket, url=elsewhere.url))) as check.run,
        ):
            assert not await _run_job(check, None, ticket)


async def test_a_request_that_is_too_large_ends_its_job(monkeypatch):
    monkeypatch.setattr("orchestrator.cluster.server._LARGEST_BODY", 1 << 20)
    with pytest.raises(NodeFault, match="over 1 MiB"):
        await received("x" * (1 << 20))


async def test_a_sandbox_reaches_the_gateway_only_with_the_token_of_a_live_job():
    async def answer(request):
        return CommandReply(request.command)

    channel = CallbackChannel()
    async with (
        open_job() as (server, _, _, client),
        client.gateway_port([8786]) as port,
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as sandbox,
        background_tasks() as tasks,
    ):
        tasks.start_soon(channel.serve, answer)
        sandbox.headers["authorization"] = f"Bearer {channel.token}"
        with server.accepting(channel):
            assert (await sandbox.post("/sla/submit")).text == "submit"
            for path in ("/node/claim", "/node/files", "/node/calls/start"):
                assert (await sandbox.post(path)).status_code == 401
        assert (await sandbox.post("/sla/submit")).status_code == 401


async def test_an_evaluation_arrives_as_it_was_sent():
    files = Tree({"out/a": File(b"\0\xff", "executable"), "b": File(b"out/a", "link")})
    sent = Evaluation("valid", -0.1, {"tree": "x", "n": [1, {"mapping": 2.5}]}, "é", files=files)
    assert await received(sent) == sent


@pytest.mark.parametrize(
    "sent",
    [
        "a text",
        Evaluation("splendid"),
        Evaluation("valid"),
        Evaluation("invalid", 1.0),
        Evaluation("valid", float("nan")),
        Evaluation("valid", 1.0, {"m": float("inf")}),
        Evaluation("valid", 1.0, {"m": "x" * 10**6}),
        Evaluation("valid", 1.0, files=Tree({"../up": File(b"")})),
        Evaluation("valid", 1.0, files=Tree({"link": File(b"/elsewhere", "link")})),
    ],
    ids=range(9),
)
async def test_an_unsound_evaluation_is_not_believed(sent):
    with pytest.raises(NodeFault):
        _validated(await received(sent))


@pytest.mark.parametrize(
    ("path", "content", "complaint"),
    [
        ("calls/judge", CallBody(b"[]", [], {}).pack(), "not on offer"),
        ("calls/finish", b"", "unusable"),
        ("calls/finish", pickle.dumps(Evaluation("failed")), "unusable"),
        ("calls/finish", CallBody(pickle.dumps([Evaluation("failed")]), [], {}).pack(), "unusable"),
        ("calls/finish", CallBody(b"[" * 100_000, [], {}).pack(), "unusable"),
        ("calls/finish", CallBody(b"[]", ["a"], {"a": b"[]"}).pack(), "does not match its hash"),
        ("files", b'["a"]', "no part of its work"),
        ("files", b"[[]]", "no part of its work"),
    ],
    ids=range(8),
)
async def test_a_request_that_no_node_makes_ends_its_job(path, content, complaint):
    with pytest.raises(NodeFault, match=complaint):
        await result_of(lambda job: job.run.post(f"/node/{path}", job.token, content))


async def test_a_submission_is_held_to_the_tasks_rules_again(project):
    project.write("task/seed/notes.txt", "protected")
    task = load_task("task", project.folder)
    sent = CheckedFiles(Tree({**task.seed, "notes.txt": File(b"new"), "extra": File(b"")}))
    admitted = await _rechecked(sent, SimpleNamespace(task=task, tree=task.seed))
    assert "notes.txt" in admitted.violation
    assert "extra" not in admitted.tree


async def test_only_unseen_files_travel_in_either_direction(monkeypatch):
    big = Tree({f"part{n}": File(bytes([n]) * (1 << 20)) for n in range(9)})
    edited = Tree({**big, "new": File(b"one")})
    grown = Tree({**edited, "weights": File(bytes(range(256)) * 4096)})
    post, sizes, megabytes = RunClient.post, [], []

    async def counting(client, path, token, content):
        response = await post(client, path, token, content)
        sizes.append(len(content) + len(response.content))
        return response

    async def give() -> Tree:
        return edited

    async def echo(tree: Tree) -> Tree:
        return tree

    async def be_the_node(job):
        again = Tree({**grown, "new": File(b"two")})
        calls = [(big, "start"), (edited, "give"), (grown, "echo", grown), (again, "echo", again)]
        for expected, *call in calls:
            job.run.trees.keep(call[-1] if len(call) > 1 else Tree())
            assert await job.call(*call) == expected
            megabytes.append(sum(sizes) >> 20)
        await job.call("finish", Evaluation("failed"))

    monkeypatch.setattr(RunClient, "post", counting)
    await result_of(be_the_node, big, [give, echo])
    assert megabytes == [9, 9, 10, 10]


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock", "none"])
async def test_a_tier_is_accepted_only_if_it_cannot_reach_dasks_ports(kind, project, scratch):
    try:
        backend = await select_backend(kind, scratch=scratch)
    except SandboxUnavailable as error:
        missing(str(error))
    environment = await prepare_environment(load_task("task", project.folder), backend, scratch)
    with socket.create_server(("127.0.0.1", 0)) as port:
        probe = refuse_reach(environment, [f"tcp://127.0.0.1:{port.getsockname()[1]}"], agents=True)
        if any("to anywhere" in gap or "Nothing is" in gap for gap in backend.gaps):
            with pytest.raises(InputError, match="reached Dask"):
                await probe
        else:
            await probe


async def test_the_gateways_port_number_is_none_of_dasks(monkeypatch):
    async with listen({}, {}, [8786]) as port:
        assert 20_000 <= port < 32_000
    monkeypatch.setattr(server, "_PORTS", range(20_000, 20_100))
    with pytest.raises(OSError, match="no port"):
        async with listen({}, {}, server._PORTS):
            pass


def test_a_setup_is_not_run_beside_a_cluster_that_has_no_tls(project):
    project.judge("return value", top="setup: ['true']", python="private/judge.py")
    cluster = {"address": "tcp://127.0.0.1:1"}
    with pytest.raises(InputError, match=r"setup has the machine's network.*tls://"):
        project.run(workers=project.agent("worker", ""), budget={"trials": 1}, cluster=cluster)


async def test_runs_share_a_node_but_not_its_gpus_or_its_quiet():
    plain, on_gpus, exclusive = NodeUse(False, False), NodeUse(True, False), NodeUse(False, True)

    async def objection(first, second):
        try:
            async with using_node(first, 0), using_node(second, 0):
                return ""
        except InputError as error:
            return str(error)

    assert not await objection(plain, plain)
    assert not await objection(plain, on_gpus)
    assert "its GPUs" in await objection(on_gpus, on_gpus)
    assert "has it for exclusive" in await objection(exclusive, plain)
    assert "this one's evaluations" in await objection(plain, exclusive)


async def test_an_exclusive_task_is_refused_a_node_that_another_run_has(project):
    project.judge("return value", python="private/judge.py", exclusive=True)
    cluster = {"address": "tcp://127.0.0.1:1", "patience": 1}
    workers = project.agent("worker", "")
    setup = load_run_spec(project.configure(workers=workers, budget={"trials": 1}, cluster=cluster))
    with pytest.raises(InputError, match="another run is using it"):
        async with (
            using_node(NodeUse(False, False), 0),
            _open_node_runtime(setup, None, [], trials=False, evaluations=True),
        ):
            pass


def config_with(cluster, **workers):
    agent = {"agent": "command", "command": ["true"], **workers}
    settings = {"task": "count-primes", "advisor": {"agent": "none"}, "budget": {"trials": 1}}
    return read_config({**settings, "workers": agent, "cluster": cluster})[0]


def nodes_with(hardware=None, cluster=(), workers=(), **evaluator):
    config = config_with({"address": "tcp://127.0.0.1:1", **dict(cluster)}, **dict(workers))
    spec = EvaluatorSpec(python="private/judge.py", **evaluator)
    return FitNodes(config, spec, hardware, trials=True)


def join(nodes, processor="fast", gpus=0, name="", **resources):
    machine = Machine(name, 8, resources, gpus, processor, "G" * bool(gpus))
    node = nodes.node_for("run", "", f"token-{nodes.version}", machine)
    nodes.add(node)
    return node


def test_room_follows_what_a_worker_declares():
    nodes = nodes_with(workers={"gpus": 1}, gpus=2, concurrency=4)
    assert join(nodes).room == {"trial": 0, "evaluation": 0}
    plain = join(nodes, gpus=4)
    assert plain.room == {"trial": 4, "evaluation": 2}
    assert join(nodes, gpus=4, slots=0).room == {"trial": 0, "evaluation": 2}
    declared = join(nodes, gpus=4, slots=6, MEMORY=9 * GIB, GPU=3)
    assert declared.room == {"trial": 2, "evaluation": 1}
    assert nodes.fit_for("trial") == [plain, declared]
    assert join(nodes_with()).room["trial"] == 8

    offered = {"sla-slots": 6, "sla-memory": 9 * GIB, "sla-gpu": 3, "sla-evaluations-run": 1}
    assert declared.resources == offered
    taken = {"sla-slots": 1, "sla-memory": 4 * GIB, "sla-gpu": 1}
    assert nodes.resources_for("run", "trial", [plain, declared]) == taken
    also = {"slots": 1, "MEMORY": 4 * GIB, "GPU": 1}
    assert nodes.resources_for("run", "trial", [declared]) == taken | also
    assert nodes.resources_for("run", "evaluation", [declared]) == {"sla-evaluations-run": 1}


def test_only_a_checked_node_with_the_resource_is_admitted_to_an_evaluation():
    nodes = nodes_with(cluster={"evaluate_on": "timing"})
    chosen, other = join(nodes, timing=1), join(nodes)
    assert nodes.admit("evaluation", other.token) is None
    assert nodes.admit("trial", other.token) is other
    assert nodes.admit("trial", "") is None
    assert nodes.admit("evaluation", chosen.token) is chosen
    nodes.discard(chosen)
    assert nodes.admit("evaluation", chosen.token) is None


@pytest.mark.parametrize(
    ("noisy", "choice", "pins"),
    [(True, "auto", True), (False, "auto", False), (False, "same", True), (True, "any", False)],
)
async def test_the_first_evaluation_decides_the_hardware_of_timed_scores(noisy, choice, pins):
    nodes = nodes_with(cluster={"hardware": choice}, noisy=noisy)
    first, other, alike = join(nodes), join(nodes, "slow"), join(nodes)
    admitted = [nodes.admit("evaluation", each.token) for each in (first, other, alike)]
    assert admitted == [first, None if pins else other, alike]
    assert nodes.fit_for("evaluation") == list(filter(None, admitted))
    resumed = nodes_with("slow", cluster={"hardware": choice}, noisy=noisy)
    assert bool(join(resumed).room["evaluation"]) != pins


@pytest.mark.parametrize(
    ("cluster", "complaint"),
    [
        ({"address": "tcp://head.invalid:8786"}, "without TLS"),
        ({"address": "tls://head.invalid:8786"}, "needs `tls"),
        ({"address": "tcp://localhost:1", "tls": {"ca_file": "a", "cert": "b"}}, "tls://"),
        ({"address": "head.invalid"}, "such as tls://"),
        ({"address": "tcp://localhost:port"}, "such as tls://"),
        ({"address": "tcp://localhost:1", "listen": "0.0.0.0"}, "can reach this machine"),
        ({"address": "tcp://localhost:1", "send": "trials", "evaluate_on": "x"}, "do nothing"),
    ],
)
def test_unusable_settings_are_named(cluster, complaint):
    with pytest.raises(InputError, match=complaint):
        config_with(cluster)


def test_plain_tcp_off_loopback_is_the_users_to_choose():
    assert config_with({"address": "tcp://head.invalid:1", "insecure": True}).cluster.takes_trials


@pytest.mark.parametrize("key_variable", ["MY_KEY", "GOOGLE_APPLICATION_CREDENTIALS"])
async def test_a_tasks_setup_needs_tls_whatever_the_model(key_variable, tmp_path, monkeypatch):
    async def confined(*arguments):
        return "started"

    async def start(**cluster):
        model = {"name": "m", "api_key_env": key_variable}
        settings = {"task": "count-primes", "model": model, "budget": {"tokens": 9000}}
        run_spec = load_run_spec({**settings, "cluster": cluster})
        task = replace(run_spec.task, spec=run_spec.task.spec.model_copy(update={"setup": ("ls",)}))
        return await environment.environment_for(replace(run_spec, task=task), [], tmp_path)

    monkeypatch.setattr(environment, "confined_environment", confined)
    assert await start(address="tls://localhost:1", tls={"ca_file": "a", "cert": "b"}) == "started"
    with pytest.raises(InputError, match="without TLS what it downloads"):
        await start(address="tcp://localhost:1")


async def test_the_second_side_of_a_round_waits_for_the_machine_of_the_first():
    nodes = nodes_with(noisy=True)
    other, first = join(nodes, name="b"), join(nodes, name="a")
    assert nodes.fit_for("evaluation", machine="a") == [first]
    nodes.discard(first)
    assert nodes.fit_for("evaluation", machine="a") == [other]
