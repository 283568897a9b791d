"""Runs and StateBench sweeps pause on Ctrl-C, SIGTERM and SIGHUP through one handler."""

import signal
import threading
from collections.abc import Callable

import anyio


async def pause_on_signals(
    drain: Callable[[str], None],
    interrupt: Callable[[str], None],
    can_drain: Callable[[], bool] = lambda: True,
) -> None:
    """Call `drain` on a first Ctrl-C, and `interrupt` on any other signal, until cancelled.

    Both are passed the cause of the pause, to show to the user. Under `nohup`, SIGHUP stays
    ignored. Only the main thread can receive signals, so on any other this returns at once.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    handled = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        handled.append(signal.SIGHUP)
    is_first = True
    with anyio.open_signal_receiver(*handled) as signals:
        async for received in signals:
            cause = f"it was sent {received.name}"
            if received == signal.SIGINT and is_first and can_drain():
                drain(cause)
            else:
                interrupt(cause)
            is_first = False
