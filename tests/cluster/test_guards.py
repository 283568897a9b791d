"""What the daemon lets in and believes, and where it sends work. No Dask is started."""

import socket
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import anyio
import pytest

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import prepare_environment
from evaluators.files.tree import File, Tree
from evaluators.formats.load import load_task
from evaluators.judge.result import Evaluation
from evaluators.settings import InputError
from evaluators.task_spec import EvaluatorSpec
from orchestrator.cluster.door import open_door
from orchestrator.cluster.parcels import OnANode, OnTheDaemon
from orchestrator.cluster.peer import Peer
from orchestrator.cluster.roster import Roster
from orchestrator.cluster.site import Machine, refuse_reach
from orchestrator.cluster.standins import _admitted, _sound
from orchestrator.cluster.tenancy import Tenant, tenancy
from orchestrator.cluster.trees import Shelf, TreeCache
from orchestrator.cluster.wire import Disconnected, Malformed
from orchestrator.config.load import load_run_spec, read_config
from orchestrator.engine.startup import environment
from orchestrator.engine.startup.cluster import _reserved_node
from orchestrator.gateway import server
from orchestrator.gateway.server import listen
from sandbox import SandboxUnavailable, select_backend
from tests.support.outside import missing

pytestmark = pytest.mark.anyio
GIB = 1 << 30


@asynccontextmanager
async def node_that_returns(value):
    async def give():
        return value

    async def be_the_node(ticket):
        with pytest.raises(Disconnected):
            async with Peer(OnANode(), {"give": give}).talking(await ticket.dial(), 60):
                await anyio.sleep_forever()

    async with (
        open_door("127.0.0.1", 0, 60) as door,
        door.expecting() as guest,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(be_the_node, guest.ticket)
        await guest.arrived.wait()
        node = Peer(OnTheDaemon(), {})
        async with node.talking(guest.wire, 60):
            yield node


async def test_a_ticket_admits_once():
    async with open_door("127.0.0.1", 0, 60) as door:
        async with door.expecting() as guest:
            first = await guest.ticket.dial()
            await guest.arrived.wait()
            await guest.wire.send(b"work")
            second = await guest.ticket.dial()
            assert await first.receive(60) == b"work"
        async with door.expecting() as withdrawn:
            pass
        async with door.tunnel(guest.ticket.port) as ended:
            pass
        for wire in (second, await withdrawn.ticket.dial(), await ended.dial(), first):
            with pytest.raises(Disconnected, match="closed"):
                await wire.receive(60)
            await wire.aclose()


async def test_a_node_talks_only_to_the_daemon_whose_certificate_it_was_given():
    async with (
        open_door("127.0.0.1", 0, 60) as door,
        open_door("127.0.0.1", 0, 60) as other,
        door.expecting() as guest,
        other.expecting() as elsewhere,
    ):
        with pytest.raises(Disconnected, match="CERTIFICATE_VERIFY_FAILED"):
            await replace(guest.ticket, port=elsewhere.ticket.port).dial()


async def test_an_evaluation_arrives_as_it_was_sent():
    files = Tree({"out/a": File(b"\0\xff", "executable"), "b": File(b"out/a", "link")})
    sent = Evaluation("valid", -0.1, {"tree": "x", "n": [1, {"mapping": 2.5}]}, "é", files=files)
    async with node_that_returns(sent) as node:
        assert await node.call("give", expect=Evaluation) == sent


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
    with pytest.RaisesGroup(Malformed, allow_unwrapped=True, flatten_subgroups=True):
        async with node_that_returns(sent) as node:
            _sound(await node.call("give", expect=Evaluation))


async def test_a_submission_is_held_to_the_tasks_rules_again(project):
    project.write("task/seed/notes.txt", "protected")
    task = load_task("task", project.folder)
    sent = CheckedFiles(Tree({**task.seed, "notes.txt": File(b"new"), "extra": File(b"")}))
    admitted = await _admitted(sent, SimpleNamespace(task=task, tree=task.seed))
    assert "notes.txt" in admitted.violation
    assert "extra" not in admitted.tree


async def test_only_unseen_files_travel_and_they_must_match_their_hashes():
    big = Tree({f"part{n}": File(bytes([n]) * (1 << 20)) for n in range(9)})
    edited, third = (Tree({**big, "new": File(text)}) for text in (b"one", b"two"))
    shelf, cache, sent = Shelf(), TreeCache(), []

    async def fetch(digests):
        sent.append(shelf.batch(digests))
        return sent[-1]

    async def garbled(digests):
        return shelf.batch(digests).replace(b"two", b"owt")

    assert await cache.get(shelf.lend(big), fetch) == big
    sent.clear()
    assert await cache.get(shelf.lend(edited), fetch) == edited
    assert sum(map(len, sent)) < 2000
    with pytest.raises(Malformed, match="no part of its work"):
        await cache.get(third.digest, fetch)
    with pytest.raises(Malformed, match="hash"):
        await cache.get(shelf.lend(third), garbled)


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
    plain, on_gpus, exclusive = Tenant(False, False), Tenant(True, False), Tenant(False, True)

    async def objection(first, second):
        try:
            async with tenancy(first, 0), tenancy(second, 0):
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
            tenancy(Tenant(False, False), 0),
            _reserved_node(setup, None, [], trials=False, evaluations=True),
        ):
            pass


def config_with(cluster, **workers):
    agent = {"agent": "command", "command": ["true"], **workers}
    settings = {"task": "count-primes", "advisor": {"agent": "none"}, "budget": {"trials": 1}}
    return read_config({**settings, "workers": agent, "cluster": cluster})[0]


def roster_with(hardware=None, cluster=(), workers=(), **evaluator):
    config = config_with({"address": "tcp://127.0.0.1:1", **dict(cluster)}, **dict(workers))
    spec = EvaluatorSpec(python="private/judge.py", **evaluator)
    return Roster(config, spec, hardware, trials=True)


def join(roster, processor="fast", gpus=0, **resources):
    node = roster.node_for("", "", Machine("", 8, resources, gpus, processor, "G" * bool(gpus)))
    roster.enrol(node)
    return node


async def test_room_follows_what_a_worker_declares():
    roster = roster_with(workers={"gpus": 1}, gpus=2, concurrency=4)
    assert join(roster).room == {"trial": 0, "evaluation": 0}
    assert join(roster, gpus=4).room == {"trial": 4, "evaluation": 2}
    assert join(roster, gpus=4, slots=0).room == {"trial": 0, "evaluation": 2}
    declared = join(roster, gpus=4, slots=6, MEMORY=9 * GIB, GPU=3)
    assert declared.room == {"trial": 2, "evaluation": 1}
    assert declared.claims == {"slots": 1, "MEMORY": 4 * GIB, "GPU": 1}
    assert join(roster_with()).room["trial"] == 8


async def test_work_goes_to_the_least_busy_node_unless_one_is_preferred():
    roster = roster_with(concurrency=1)
    small, large = join(roster, slots=1), join(roster, slots=3)
    assert [roster.take("trial") for _ in range(5)] == [small, large, large, large, None]
    assert roster.take("evaluation", preferred=large) is large
    assert roster.take("evaluation", preferred=large) is small


@pytest.mark.parametrize(
    ("noisy", "choice", "pins"),
    [(True, "auto", True), (False, "auto", False), (False, "same", True), (True, "any", False)],
)
async def test_the_first_evaluation_decides_the_hardware_of_timed_scores(noisy, choice, pins):
    roster = roster_with(cluster={"hardware": choice}, noisy=noisy, concurrency=1)
    first, other, alike = join(roster), join(roster, "slow"), join(roster)
    taken = [roster.take("evaluation") for _ in range(3)]
    assert taken == ([first, alike, None] if pins else [first, other, alike])
    resumed = roster_with("slow", cluster={"hardware": choice}, noisy=noisy)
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
    roster = roster_with(noisy=True)
    first, other = (roster.node_for("", "", Machine(n, 8, {}, 0, "fast", "")) for n in "ab")
    roster.enrol(other)
    roster.enrol(first)
    assert roster.take("evaluation", other, machine="a") is first
    assert roster.take("evaluation", machine="a") is None
    roster.strike_off(first)
    assert roster.take("evaluation", machine="a") is other
