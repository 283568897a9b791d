"""Provides the fixture that starts `sla serve`."""

import httpx2
import pytest


class Daemon:
    """`sla serve` in a project, with a client that has its token."""

    def __init__(self, project, options, token):
        self.log = project.folder / f"daemon-{len(project.processes)}.log"
        with self.log.open("w") as log:
            self.process = project.start("serve", "--port", 0, *options, stderr=log)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.log.read_text()
        self.url, _, printed = self.link.partition("?token=")
        assert bool(printed) != bool(token)
        self.token = token or printed
        headers = {"authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def get(self, route, **query):
        return self.http.get(f"/api/{route}", params=query).raise_for_status().json()

    def post(self, route, **body):
        answer = self.http.post(f"/api/{route}", json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()


@pytest.fixture
def serve(monkeypatch):
    started = []

    def start(project, *options, token=""):
        monkeypatch.setenv("SLA_TOKEN", token)
        started.append(Daemon(project, options, token))
        return started[-1]

    yield start
    for daemon in started:
        daemon.http.close()
        print(daemon.log.read_text())
