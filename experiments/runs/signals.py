"""Ctrl-C and SIGTERM as requests, which a training grants once it has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Stopped(KeyboardInterrupt):
    """Not an `Exception`, so that it ends a whole sweep."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(signal_number, message)
        self.signal_number = signal_number

    def __str__(self) -> str:
        return self.args[1]


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collects the signals received. A second Ctrl-C interrupts at once.

    A Slurm job has submitit's handlers: it ignores SIGTERM, and queues the job again on SIGUSR2. There SIGTERM is left
    alone, and SIGUSR2 is passed on once the training has saved.
    """
    received: list[int] = []

    def note(number: int, _frame: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    requeues = [n for n in (getattr(signal, f"SIGUSR{k}", None) for k in (1, 2)) if n and callable(signal.getsignal(n))]
    numbers = [signal.SIGINT, *(requeues or [signal.SIGTERM])]
    can_handle = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, note) for number in numbers if can_handle}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        for number in set(received) & set(requeues):
            signal.raise_signal(number)
