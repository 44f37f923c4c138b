"""A dask scheduler in the command's own process, set up for long tasks and no dashboard."""

import functools
import logging
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import Any

#: Dask's frequent polling would be most of the client's work.
SETTINGS = {
    "distributed.admin.tick.interval": "2s",
    "distributed.admin.tick.cycle": "30s",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.client.scheduler-info-interval": "60s",
    "distributed.scheduler.work-stealing-interval": "2s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.memory.monitor-interval": "1s",
    "distributed.worker.profile.enabled": False,
    # Dask's own value returns all freed memory at once, and each chunk then faults it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 128_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32_000_000,
}
# Dask notices a dead worker by its closed connection, and a frozen one after five minutes.
_HEARTBEAT_SECONDS = 10.0
# For a few connections to each of thousands of workers. Login shells often allow 1,024.
_OPEN_FILES = 16_384


def started(cluster_type: Callable[..., Any], **options: Any) -> Any:
    """Start a dask cluster whose scheduler is in this process."""
    import dask

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < allowed < _OPEN_FILES:
        with suppress(ValueError):
            wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    with dask.config.set(SETTINGS):
        cluster = cluster_type(silence_logs=logging.CRITICAL, **options)
    cluster.loop.add_callback(_poll_less, cluster.scheduler)
    return cluster


def _poll_less(scheduler: Any) -> None:
    """Slow down what dask has no setting for."""
    answer_heartbeat = scheduler.handlers["heartbeat_worker"]

    @functools.wraps(answer_heartbeat)
    def ask_for_fewer(**report: Any) -> dict[str, Any]:
        return {**answer_heartbeat(**report), "heartbeat-interval": _HEARTBEAT_SECONDS}

    scheduler.handlers["heartbeat_worker"] = ask_for_fewer
    for name in ("idle-timeout", "no-workers-timeout"):
        if check := scheduler.periodic_callbacks.get(name):
            check.callback_time = 1000 * _HEARTBEAT_SECONDS


def default_workers() -> int:
    """Return the cores that this process may use, but not all of a large shared machine."""
    from dask.system import CPU_COUNT

    return min(CPU_COUNT, 16)


def local_cluster(workers: int) -> Any:
    """Start processes that listen on loopback only, with TLS against a login node's other users."""
    import distributed

    return started(
        distributed.LocalCluster,
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        scheduler_sync_interval=60,
        security=True,
    )
