"""A real Dask scheduler and workers of the tests' own, on loopback or in network namespaces."""

import ctypes
import ipaddress
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from distributed import Security

from orchestrator.cluster.messages import Disconnected
from orchestrator.cluster.server import RemoteJob
from sandbox import remove_folder
from tests.support.outside import missing
from tests.support.projects import wait_until

_ROOT = Path(__file__).parents[2]
_BENCHMARKING = ipaddress.ip_network("198.18.0.0/15")  # RFC 2544: routed nowhere
_IDLE = {  # Dask's watch on itself, which costs processor time while it waits
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
}
# A LocalCluster that starts with no worker. Its arguments: a file for its address, and its limit.
_ADAPTIVE = """
import json, sys, time
from distributed import LocalCluster
if __name__ == "__main__":
    loopback = "127.0.0.1:0"
    cluster = LocalCluster(
        n_workers=0, threads_per_worker=2, host="127.0.0.1", local_directory=".",
        dashboard_address=loopback, worker_dashboard_address=loopback,
    )
    cluster.adapt(maximum=int(sys.argv[2]))
    with open(sys.argv[1], "w") as file:
        json.dump({"address": cluster.scheduler_address}, file)
    time.sleep(3600)
"""


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True, capture_output=True)


class Network:
    """Namespaces on a bridge, which has a namespace of its own: the machine's gets no new link."""

    def __init__(self, stack):
        self._stack = stack
        self._addresses = _BENCHMARKING.hosts()
        self.hub = self._namespace()
        self.hub_address = str(next(self._addresses))
        # With a port's hardware address, it would still hear that port after a cut.
        ip("-n", self.hub, "link", "add", "hub", "address", "02:00:00:00:00:01", "type", "bridge")
        ip("-n", self.hub, "address", "add", f"{self.hub_address}/24", "dev", "hub")
        ip("-n", self.hub, "link", "set", "hub", "up")

    def add(self, name):
        namespace, address = self._namespace(), str(next(self._addresses))
        pair = ("type", "veth", "peer", "name", "out", "netns", namespace)
        ip("-n", self.hub, "link", "add", "name", f"to-{name}", *pair)
        ip("-n", self.hub, "link", "set", f"to-{name}", "master", "hub", "up")
        ip("-n", namespace, "address", "add", f"{address}/24", "dev", "out")
        ip("-n", namespace, "link", "set", "out", "up")
        return namespace, address

    def cut(self, name):
        """Packets vanish; nobody is told."""
        ip("-n", self.hub, "link", "set", f"to-{name}", "nomaster", "arp", "off")

    def mend(self, name):
        ip("-n", self.hub, "link", "set", f"to-{name}", "master", "hub", "arp", "on")

    @contextmanager
    def at_the_hub(self):
        """For this thread, and the threads and processes that it starts meanwhile."""

        def enter(file):
            assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0

        with open("/proc/thread-self/ns/net") as own, open(f"/run/netns/{self.hub}") as hub:
            enter(hub)
            try:
                yield
            finally:
                enter(own)

    def _namespace(self):
        name = f"sla-test-{secrets.token_hex(4)}"
        try:
            ip("netns", "add", name)
        except (FileNotFoundError, subprocess.CalledProcessError):
            missing("network namespaces need iproute2, and root")
        self._stack.callback(ip, "netns", "delete", name)
        ip("-n", name, "link", "set", "lo", "up")
        return name


@dataclass
class Node:
    process: subprocess.Popen
    scratch: Path

    @property
    def workspaces(self):
        return list(self.scratch.glob("sla-run-*/work-*"))

    @property
    def is_clear(self):
        return not list(self.scratch.glob("sla-run-*"))

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Cluster:
    def __init__(self, stack, *, tls=False, network=None, adapt_to=0):
        self.network = network
        self.nodes = {}
        self._stack = stack
        self._folder = self._new_folder(0o700)
        self._tls = self._new_certificate() if tls else []
        file = self._folder / "scheduler.json"
        host = network.hub_address if network else "127.0.0.1"
        if adapt_to:
            self.scratch = self._new_folder(0o711)
            argv = [sys.executable, "-c", _ADAPTIVE, file, adapt_to]
            self.scheduler = self._spawn(argv, "adaptive", SLA_SCRATCH=str(self.scratch))
        else:
            self.scheduler = self._start(
                ["scheduler", "--host", host, "--port", 0, "--scheduler-file", file],
                "scheduler",
                network and network.hub,
            )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def restart_scheduler(self):
        Node(self.scheduler, None).kill()
        words = ["scheduler", "--host", "127.0.0.1", "--port", self.address.rpartition(":")[2]]
        self.scheduler = self._start(words, "scheduler", None)

    def settings(self, **more):
        names = ("ca_file", "cert", "key")
        tls = {"tls": dict(zip(names, self._tls[1::2], strict=True))} if self._tls else {}
        return {"address": self.address, **tls, **more}

    def add(self, name, *, resources=None, threads=2, cores=None):
        """A worker with a folder of its own, and none of this process's variables."""
        namespace, host = self.network.add(name) if self.network else (None, "127.0.0.1")
        scratch = self._new_folder(0o711)
        words = ["worker", self.address, "--host", host, "--name", name, "--nthreads", threads]
        words += ["--no-nanny", "--local-directory", self._folder / name]
        words += ["--resources", resources] if resources else []
        process = self._start(words, name, namespace, cores, SLA_SCRATCH=str(scratch))
        self.nodes[name] = Node(process, scratch)
        return self.nodes[name]

    @property
    def logs(self):
        return "\n".join(f"{log.name}:\n{log.read_text()}" for log in self._folder.glob("*.log"))

    def _start(self, words, name, namespace, cores=None, **variables):
        argv = [sys.executable, "-m", "dask", *words, *self._tls, "--no-dashboard"]
        argv += ["--dashboard-address", "127.0.0.1:0"]  # which it binds even without a dashboard
        argv = ["taskset", "-c", cores, *argv] if cores else argv
        argv = [shutil.which("ip"), "netns", "exec", namespace, *argv] if namespace else argv
        return self._spawn(argv, name, **variables)

    def _spawn(self, argv, name, **variables):
        with open(self._folder / f"{name}.log", "a") as log:
            process = subprocess.Popen(
                list(map(str, argv)),
                cwd=self._folder,
                env={"PATH": os.environ["PATH"], "PYTHONPATH": str(_ROOT), **_IDLE, **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._stack.callback(lambda: process.poll() is None and Node(process, None).kill())
        return process

    def _new_certificate(self):
        made = Security.temporary()
        cert, key = self._folder / "cert.pem", self._folder / "key.pem"
        cert.write_text(made.tls_ca_file)
        key.write_text(made.tls_client_key)
        return ["--tls-ca-file", str(cert), "--tls-cert", str(cert), "--tls-key", str(key)]

    def _new_folder(self, mode):
        folder = Path(tempfile.mkdtemp(prefix="sla-node-")).resolve()
        folder.chmod(mode)
        self._stack.callback(remove_folder, folder)
        return folder


@contextmanager
def running_cluster(*, tls=False, namespaces=False, adapt_to=0):
    """With `namespaces`, the body runs on the scheduler's network."""
    with ExitStack() as stack:
        network = Network(stack) if namespaces else None
        cluster = Cluster(stack, tls=tls, network=network, adapt_to=adapt_to)
        if network:
            stack.enter_context(network.at_the_hub())
        try:
            yield cluster
        except BaseException:
            print(cluster.logs)
            raise


def cut_jobs(monkeypatch, kind, numbers):
    """Lose the connection of those jobs of one kind of work, counted from 1, as they start."""
    run, call, started, cut = RemoteJob.run, RemoteJob.call, [], []

    async def noting_run(job, work, *arguments):
        if isinstance(work, kind):
            started.append(job)
        return await run(job, work, *arguments)

    async def cutting_call(job, name, data):
        response = await call(job, name, data)
        if name == "start" and job in started and started.index(job) + 1 in numbers:
            cut.append(job.fail(Disconnected("its connection closed")))
        return response

    monkeypatch.setattr(RemoteJob, "run", noting_run)
    monkeypatch.setattr(RemoteJob, "call", cutting_call)
    return cut
