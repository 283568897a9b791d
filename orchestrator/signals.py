"""Runs and StateBench sweeps pause on Ctrl-C, SIGTERM and SIGHUP through one handler."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

import anyio

# Set while the main thread waits for this context's work on another: who is to get its signals.
_listeners: ContextVar[list[Callable[[signal.Signals], object]]] = ContextVar("listeners")


async def pause_on_signals(
    drain: Callable[[str], None],
    interrupt: Callable[[str], None],
    can_drain: Callable[[], bool] = lambda: True,
) -> None:
    """Call `drain` on a first Ctrl-C, and `interrupt` on any other signal, until cancelled.

    Both are passed the cause of the pause, to show to the user. The caller's own handlers are put
    back afterwards. On a thread that gets no signals, this returns at once.
    """
    if not _is_main_thread() and _listeners.get(None) is None:
        return
    is_first = True
    with _own_signals() if _is_main_thread() else _forwarded_signals() as signals:
        async for received in signals:
            cause = f"it was sent {received.name}"
            if received == signal.SIGINT and is_first and can_drain():
                drain(cause)
            else:
                interrupt(cause)
            is_first = False


@contextmanager
def forwarding_signals() -> Iterator[None]:
    """Pass the main thread's signals to a `pause_on_signals` that this block runs on another.

    While there is none, a signal does what it did before.
    """
    if not _is_main_thread():
        yield
        return
    listeners: list[Callable[[signal.Signals], object]] = []
    before = {number: signal.getsignal(number) for number in _stop_signals()}

    def forward(number: int, frame: FrameType | None) -> None:
        handler = before[signal.Signals(number)]
        if listeners:
            listeners[-1](signal.Signals(number))
        elif callable(handler):
            handler(number, frame)
        elif handler == signal.SIG_DFL:
            signal.signal(number, handler)
            signal.raise_signal(number)

    token = _listeners.set(listeners)
    try:
        with _handlers_kept():
            for number in before:
                signal.signal(number, forward)
            yield
    finally:
        _listeners.reset(token)


@contextmanager
def _own_signals() -> Iterator[AsyncIterator[signal.Signals]]:
    with _handlers_kept(), anyio.open_signal_receiver(*_stop_signals()) as signals:
        yield signals


@contextmanager
def _forwarded_signals() -> Iterator[AsyncIterator[signal.Signals]]:
    loop, listeners = asyncio.get_running_loop(), _listeners.get()
    sender, receiver = anyio.create_memory_object_stream[signal.Signals](float("inf"))
    listeners.append(lambda received: loop.call_soon_threadsafe(sender.send_nowait, received))
    with sender, receiver:
        try:
            yield receiver
        finally:
            listeners.pop()


@contextmanager
def _handlers_kept() -> Iterator[None]:
    """Put back the handlers after the block, where asyncio would leave the defaults.

    Meanwhile an event loop of the caller's is not told of signals, or it would act on them later.
    """
    handlers = {number: signal.getsignal(number) for number in _stop_signals()}
    wakeup = signal.set_wakeup_fd(-1)
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup)
        for number, handler in handlers.items():
            if handler is not None:  # which stands for one that was not set from Python
                signal.signal(number, handler)


def _stop_signals() -> list[signal.Signals]:
    """Return the signals that pause a run. Under `nohup`, SIGHUP stays ignored."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
