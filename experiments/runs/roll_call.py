"""A roll call on the coordinator's port, before JAX takes it.

When a host is missing, JAX's own time-out aborts every process with a C++ stack trace. This one names the host.
"""

import contextlib
import socket
import time

from rbmjax.errors import InputError

_ALL_PRESENT = "all present"


def is_loopback(host: str) -> bool:
    return host == "localhost" or host.startswith("127.")


def roll_call(host: str, port: int, processes: int, process_id: int, timeout: float) -> None:
    """Return once every process has reported, or raise in each that has."""
    if process_id == 0:
        verdict = _take_attendance(host, port, processes, timeout)
    else:
        verdict = _report(host, port, process_id, timeout)
    if verdict != _ALL_PRESENT:
        raise InputError(
            f"{verdict} Check that it is running and can reach {host}:{port}, or raise distributed.timeout."
        )


def _take_attendance(host: str, port: int, processes: int, timeout: float) -> str:
    deadline, missing, waiting = time.monotonic() + timeout, set(range(1, processes)), []
    with contextlib.ExitStack() as connections:
        with socket.create_server((host if is_loopback(host) else "", port)) as server:
            while missing and (left := deadline - time.monotonic()) > 0:
                server.settimeout(left)
                with contextlib.suppress(OSError, ValueError):
                    connection = connections.enter_context(server.accept()[0])
                    connection.settimeout(min(left, 5))
                    missing.discard(int(connection.recv(32)))
                    waiting.append(connection)
        names = ", ".join(map(str, sorted(missing)))
        verdict = (
            f"Timed out: process {names} of {processes} did not join within {timeout:g} s." if missing else _ALL_PRESENT
        )
        for connection in waiting:
            with contextlib.suppress(OSError):
                connection.sendall(verdict.encode())
    return verdict


def _report(host: str, port: int, process_id: int, timeout: float) -> str:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((host, port), timeout + 5) as connection:
            connection.sendall(str(process_id).encode())
            with connection.makefile(errors="replace") as reply:
                if verdict := reply.read():
                    return verdict
        time.sleep(0.2)
    return f"Timed out: process 0, the coordinator, did not answer within {timeout:g} s."
