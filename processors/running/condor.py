"""Dask workers as HTCondor jobs, which need no filesystem in common with the client."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Self

from dask.utils import parse_bytes
from dask_jobqueue.htcondor import HTCondorCluster, HTCondorJob
from distributed import Security
from pydantic import AfterValidator, Field, StringConstraints

from anomaly.core.errors import InputError
from anomaly.core.schema import Model, read_toml
from anomaly.finder.finder import Finder
from anomaly.kernels.jit import compiled_files
from anomaly.recipes.model import DEFAULT_RECIPE

from ..version import PACKAGES
from .scheduler import started

_KEY, _CERTIFICATE = "tls.key", "tls.crt"


def _check_size(size: str) -> str:
    parse_bytes(size)
    return size


Line = Annotated[str, StringConstraints(pattern=r"^[^\r\n]*[^\r\n\\]$")]
Size = Annotated[str, AfterValidator(_check_size)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Site(Model):
    """A site's settings, as in ``condor/site.toml``."""

    max_workers: int = Field(50, ge=1)
    memory: Size = "2GB"
    disk: Size = "2GB"
    host: Line | None = None
    ports: tuple[Port, Port] | None = None
    worker_ports: tuple[Port, Port] | None = None
    tls: bool = True
    python: Line | None = None
    container_image: Line | None = None
    proxy: Line | None = None
    setup: list[Line] = []
    staging: Line = "~/.cache/anomaly-finder"
    submit: dict[Annotated[str, StringConstraints(pattern=r"^\+?[\w.]+$")], Line] = {}


def _literal(text: object) -> str:
    """Keep condor_submit from expanding macros in a value."""
    return str(text).replace("$", "$(DOLLAR)")


class _Job(HTCondorJob):
    def __init__(self, *args: Any, security: Any = None, **options: Any) -> None:
        # A job finds the keys in its own folder, wherever the client keeps them.
        super().__init__(*args, security=security and _security(Path()), **options)


def _security(folder: Path) -> Any:
    certificate, key = str(folder / _CERTIFICATE), str(folder / _KEY)
    files = {"tls_ca_file": certificate}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": certificate, f"tls_{role}_key": key}
    return Security(require_encryption=True, **files)


def stage(folder: Path) -> None:
    """Put this very code, compiled, and keys for this run alone, where HTCondor ships them from."""
    for name, source in PACKAGES.items():
        shutil.copytree(
            source, folder / name, ignore=shutil.ignore_patterns("*.root", "__pycache__")
        )
    # Checking a finder's probe jets compiles the kernels that take long, once for all jobs.
    Finder.load(DEFAULT_RECIPE)
    cache = folder / "anomaly/kernels/__pycache__"
    cache.mkdir()
    for path in compiled_files():
        shutil.copy(path, cache)
    keys = Security.temporary()
    (folder / _CERTIFICATE).write_text(keys.tls_ca_file)
    (folder / _KEY).touch(mode=0o600)
    (folder / _KEY).write_text(keys.tls_client_key)


def job_options(site: Site, folder: Path) -> dict[str, Any]:
    """Return dask-jobqueue's description of one worker."""
    directives = {
        "initialdir": _literal(folder),
        "should_transfer_files": "YES",
        "when_to_transfer_output": "ON_EXIT",
        "transfer_executable": "False",
        "transfer_input_files": ", ".join([*PACKAGES, _KEY, _CERTIFICATE]),
        "transfer_output_files": '""',
        "error": "worker-$(ClusterId).err",
        "MY.AnomalyFinderRun": f'"{folder.name}"',
    }
    if site.container_image:
        directives["container_image"] = _literal(site.container_image)
    if site.proxy:
        directives["x509userproxy"] = _literal(Path(site.proxy).expanduser().absolute())
    python = site.python or ("python3" if site.container_image else sys.executable)
    ports = ["--worker-port", "{}:{}".format(*site.worker_ports)] if site.worker_ports else []
    return {
        "cores": 1,
        "processes": 1,
        "nanny": False,
        "memory": site.memory,
        "disk": site.disk,
        "python": _literal(shlex.quote(python)),
        "local_directory": ".",
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *ports],
        "job_script_prologue": [
            'export HOME="$PWD" PATH="$PATH:/usr/local/bin:/usr/bin:/bin"',
            *map(_literal, site.setup),
            'export PYTHONPATH="$HOME${PYTHONPATH:+:$PYTHONPATH}"',
        ],
        "job_extra_directives": directives | site.submit,
    }


def _free_port(site: Site) -> int:
    if not site.ports:
        return 0
    for port in range(site.ports[0], site.ports[1] + 1):
        try:
            socket.create_server((site.host or "", port)).close()
        except OSError:
            continue
        return port
    raise InputError(f"No port from {site.ports[0]} to {site.ports[1]} is free. Widen `ports`.")


class CondorPool(ExitStack):
    """An adaptive cluster. Leaving the context removes its jobs from the queue."""

    def __init__(self, site: str | Path | None, workers: int | None) -> None:
        super().__init__()
        self.site = Site.parse(read_toml(Path(site)), site) if site else Site()
        self.most_jobs = workers or self.site.max_workers
        if not shutil.which("condor_submit"):
            raise InputError(
                "condor_submit is not on the PATH. Run on a submit node, or remove --condor."
            )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            site, staging = self.site, Path(self.site.staging).expanduser().absolute()
            staging.mkdir(parents=True, exist_ok=True)
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=staging)))
            stage(self._folder)
            # dask-jobqueue misses a job whose submission an interrupt cut across.
            stack.callback(self._on_our_jobs, "condor_rm")
            scheduler = {"port": _free_port(site), "dashboard_address": "127.0.0.1:0"}
            self.cluster = started(
                HTCondorCluster,
                job_cls=_Job,
                security=_security(self._folder) if site.tls else None,
                scheduler_options=scheduler | ({"host": site.host} if site.host else {}),
                **job_options(site, self._folder),
            )
            stack.enter_context(self.cluster)
            self._check_submission()
            # Idle workers stay half a minute, since a new one waits in the queue again.
            # A waiting task of any length is worth a job.
            self.cluster.adapt(
                minimum=1, maximum=self.most_jobs, wait_count=30, target_duration="500ms"
            )
            self.push(stack.pop_all())
        return self

    def _check_submission(self) -> None:
        """Fail now on what condor_submit refuses, which adaptive scaling would only log."""
        script = self._folder / "check.sub"
        script.write_text(self.cluster.job_script())
        check = _run("condor_submit", "-dry-run", os.devnull, str(script))
        if check.returncode:
            cause = " ".join(check.stderr.split())
            raise InputError(f"condor_submit refuses the job: {cause} Check the site settings.")

    def _on_our_jobs(self, *command: str) -> str:
        ours = f'AnomalyFinderRun == "{self._folder.name}"'
        return _run(command[0], "-constraint", ours, *command[1:]).stdout.strip()

    def advice(self) -> str:
        """Say what may keep workers from connecting."""
        if held := self._on_our_jobs("condor_q", "-format", "%s\n", "HoldReason"):
            return f"HTCondor holds the jobs: {held.splitlines()[0]}."
        for log in self._folder.glob("worker-*.err"):
            if lines := log.read_text(errors="replace").strip().splitlines():
                return (
                    f"A job ended with: {lines[-1]!r}. Check python and setup in the site settings."
                )
        return (
            "If `condor_q -better-analyze` shows idle jobs, ask for less memory or disk. If they "
            f"run, they cannot reach {self.cluster.scheduler_address}: set host and ports in the "
            "site settings."
        )


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)
