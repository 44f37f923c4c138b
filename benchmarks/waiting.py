"""How busy 32 HTCondor jobs stay on tasks that mostly wait. `make bench-cluster` runs this.

Inputs and results lie on the XRootD server. A selection stands in for a slow read.
"""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from samples import QCD, branches_of, distinct_copies, repeated
from timing import busy, table

import anomaly_processors as processors

WORKERS, FILES, EVENTS, WAIT = 32, 1500, 100, 5.0
LOG = Path("/tmp/waits")


def slowly(_: Any, jets: Any) -> Any:
    """Keep every jet, after a wait that is logged with the worker that made it."""
    began = time.time()
    time.sleep(WAIT)
    with LOG.open("a") as log:
        print(os.getpid(), began, time.time(), file=log)
    return jets.pt > 0


if __name__ == "__main__":
    LOG.touch()
    LOG.chmod(0o666)
    with tempfile.TemporaryDirectory(dir=Path.home()) as name:
        home, url = Path(name), f"{os.environ['XROOTD_URL']}/{name}"
        distinct_copies(repeated(branches_of(QCD), home / "one.root", EVENTS), home / "in", FILES)
        (site := home / "site.toml").write_text('host = "127.0.0.1"\ndisk = "100MB"\n')
        running = processors.Running(condor=True, site=site, workers=WORKERS, progress=False)
        inputs = [f"qcd={url}/in/{number}.root" for number in range(FILES)]
        results = processors.evaluate(
            "extended", inputs, f"{url}/out", selection=slowly, running=running
        )
    assert results.run.datasets["qcd"].events == FILES * EVENTS

    worker, began, ended = np.loadtxt(LOG, unpack=True)
    row = {"Workers": str(len(set(worker))), **busy(worker, began, ended)}
    table(list(row), [row.values()])
