"""Several hosts training one model."""

import contextlib
from collections.abc import Iterator

import jax

from experiments.runs.plan import Plan
from experiments.runs.roll_call import is_loopback, roll_call
from experiments.settings.base import short_hash
from experiments.settings.run import RunSettings
from rbmjax._core.sharding import from_each_host
from rbmjax.errors import InputError


def join_hosts(settings: RunSettings) -> RunSettings:
    """Connect to the other processes, if there are any. Together they use all their devices."""
    group = settings.distributed
    if group.coordinator is None:
        if group.processes > 1:
            raise InputError("distributed.processes above 1 needs distributed.coordinator=HOST:PORT.")
        return settings
    if settings.devices not in (1, "all"):
        raise InputError("Several hosts use all their devices. Set devices=all.")
    if jax.distributed.is_initialized():  # An earlier job of this sweep has joined.
        return settings.changed(devices="all")
    # A host that finds a program in its own cache would wait for ever for those that compile it together.
    jax.config.update("jax_enable_compilation_cache", False)
    timeout = max(int(group.timeout), 10)
    if group.coordinator == "auto":
        jax.distributed.initialize(initialization_timeout=timeout)
        return settings.changed(devices="all")

    host, _, port = group.coordinator.rpartition(":")
    if not host or not port.isdigit() or not 0 < int(port) < 65536:
        raise InputError(f"distributed.coordinator must be HOST:PORT or auto, not {group.coordinator!r}.")
    if group.process_id >= group.processes:
        raise InputError(
            f"distributed.process_id={group.process_id} must be below distributed.processes={group.processes}."
        )
    roll_call(host, int(port), group.processes, group.process_id, group.timeout)
    jax.distributed.initialize(
        group.coordinator,
        group.processes,
        group.process_id,
        cluster_detection_method="deactivate",
        initialization_timeout=timeout,
        coordinator_bind_address=group.coordinator if is_loopback(host) else None,
    )
    return settings.changed(devices="all")


def require_same_job(plan: Plan) -> None:
    """Hosts that differ in settings or data would train a plausible, wrong model, or wait for ever."""
    shared = {key: value for key, value in plan.settings.identity().items() if not key.endswith(("path", "init_from"))}
    identity = (shared, plan.training.fingerprints, plan.settings.eval.every, plan.settings.snapshots)
    digests = from_each_host(int(short_hash(identity)[:7], 16))
    if odd := [str(process) for process, digest in enumerate(digests) if digest != digests[0]]:
        raise InputError(
            f"Process {', '.join(odd)} has other settings or data than process 0. Give all the same command."
        )


@contextlib.contextmanager
def first_host_decides() -> Iterator[None]:
    """Around work that only the first host does: the others wait for it, and stop if it fails."""
    try:
        yield
    except Exception:
        from_each_host(1)
        raise
    if any(from_each_host(0)):
        raise InputError("Process 0 stopped with an error; its output says why.")
