"""The run process listens for nodes on one port, with TLS, and accepts only its own tickets."""

import datetime
import secrets
import ssl
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from anyio.abc import SocketAttribute, SocketStream, TaskGroup
from anyio.streams.tls import TLSStream
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from orchestrator.cluster.wire import (
    GREETING_SECONDS,
    SERVER_NAME,
    Disconnected,
    Ticket,
    Wire,
    splice,
)
from orchestrator.concurrency import background_tasks
from orchestrator.errors import InputError

_LONGEST_TOKEN = 100


@dataclass
class Guest:
    """A connection that is expected from a node, and the ticket that it must present."""

    ticket: Ticket
    arrived: anyio.Event = field(default_factory=anyio.Event)
    wire: Wire | None = None


class Door:
    """The listener that issues tickets, and matches each incoming connection to one."""

    def __init__(self, blank: Ticket, context: ssl.SSLContext) -> None:
        self.patience = blank.patience
        self._blank = blank
        self._context = context
        self._expected: dict[str, Guest] = {}
        self._tunnels: dict[str, tuple[int, TaskGroup]] = {}

    @asynccontextmanager
    async def expecting(self) -> AsyncIterator[Guest]:
        """Issue a ticket for one connection, and close that connection on exit.

        The ticket works once, so a task that Dask runs again is given nothing to do.
        """
        with self._new_ticket(self._expected) as ticket:
            guest = self._expected[ticket.token] = Guest(ticket)
            try:
                yield guest
            finally:
                if guest.wire:
                    await guest.wire.aclose()

    @asynccontextmanager
    async def tunnel(self, port: int) -> AsyncIterator[Ticket]:
        """Issue a ticket for any number of connections to a loopback port, and cut them on exit."""
        async with background_tasks() as connections:
            with self._new_ticket(self._tunnels) as ticket:
                self._tunnels[ticket.token] = port, connections
                yield ticket

    async def answer(self, stream: SocketStream) -> None:
        """Do the TLS handshake, read the token, and close the connection unless it is expected."""
        taken = False
        try:
            with (
                suppress(Disconnected, OSError, anyio.BrokenResourceError, anyio.EndOfStream),
                anyio.move_on_after(GREETING_SECONDS),
            ):
                wire = Wire(
                    await TLSStream.wrap(
                        stream,
                        server_side=True,
                        ssl_context=self._context,
                        standard_compatible=False,
                    )
                )
                token = await wire.receive(limit=_LONGEST_TOKEN)
                taken = self._admit(wire, token.decode(errors="replace"))
        finally:
            if not taken:
                await anyio.aclose_forcefully(stream)

    def _admit(self, wire: Wire, token: str) -> bool:
        """Hand a connection to whatever expects its token, and return whether anything does."""
        if guest := self._expected.pop(token, None):
            guest.wire = wire
            guest.arrived.set()
        elif token in self._tunnels:
            port, connections = self._tunnels[token]
            connections.start_soon(_carry, wire, port)
        else:
            return False
        return True

    @contextmanager
    def _new_ticket(self, register: dict[str, Any]) -> Iterator[Ticket]:
        ticket = replace(self._blank, token=secrets.token_urlsafe(32))
        try:
            yield ticket
        finally:
            register.pop(ticket.token, None)


@asynccontextmanager
async def open_door(host: str, port: int, patience: float) -> AsyncIterator[Door]:
    """Listen for nodes, with a new certificate. `patience` is the heartbeat time-out."""
    certificate, context = _new_identity()
    try:
        listener = await anyio.create_tcp_listener(local_host=host, local_port=port)
    except OSError as error:
        raise InputError(f"cluster.listen: cannot listen on {host}:{port}: {error}") from None
    port = listener.extra(SocketAttribute.local_port)
    door = Door(Ticket(host, port, certificate, patience, token=""), context)
    async with listener, background_tasks() as tasks:
        tasks.start_soon(listener.serve, door.answer)
        yield door


async def _carry(wire: Wire, port: int) -> None:
    """Forward a tunnelled connection to a port on loopback."""
    try:
        with suppress(OSError):
            async with await anyio.connect_tcp("127.0.0.1", port) as gateway:
                await splice(wire, gateway)
    finally:
        await wire.aclose()


def _new_identity() -> tuple[str, ssl.SSLContext]:
    """Return a new self-signed certificate, and the TLS context that serves it.

    It is for this start alone. Nodes learn it through Dask, and trust no other.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=2))  # for nodes whose clocks are wrong
        .not_valid_after(now + datetime.timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.num_tickets = 0
    password = secrets.token_hex(32).encode()  # `ssl` takes a key only from a file
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(locked + certificate)
        context.load_cert_chain(file.name, password=password)
    return certificate.decode(), context
