import csv
import json
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoEventsFactory

import anomaly_processors as processors

DEMO = processors.demo_fileset("train").parent
WHOLE_EVENTS = Path(__file__).parent / "data/whole_events.root"
ROOT = Path(__file__).parents[1]
QUIET = processors.Running(progress=False)
COMMAND = [sys.executable, "-m", "anomaly_processors"]


def write_rntuple(path, branches, cluster=250):
    events = ak.zip(branches, depth_limit=1)
    with uproot.recreate(path) as file:
        ntuple = file.mkrntuple("Events", events[:cluster])
        for first in range(cluster, len(events), cluster):
            ntuple.extend(events[first : first + cluster])
    return path


def write_tree(path, branches, tree="Events", more=None, **other_trees):
    """Write a TTree in which the lists of a collection share their counter.

    ``more`` events go into baskets of their own.
    """
    with uproot.recreate(path) as file:
        for name, given in {tree: branches, **other_trees}.items():
            arrays = {key: ak.Array(value) for key, value in given.items() if key[0] != "n"}
            made = file.mktree(
                name,
                {key: array.type.content for key, array in arrays.items()},
                counter_name=lambda key: "n" + key.replace(".", "_").split("_")[0],
            )
            if len(next(iter(arrays.values()))):
                made.extend(arrays)
            if more:
                made.extend({key: more[key] for key in arrays})
    return path


def collection(prefix, events=1, **columns):
    """Return the same lists for some events, with a scalar repeated for every particle."""
    lists = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    return {
        prefix + k: ak.Array([v.tolist()] * events) for k, v in zip(columns, lists, strict=True)
    }


def branches_of(path):
    with uproot.open(path) as file:
        return file["Events"].arrays(how=dict)


def sliced(branches, which):
    return {name: values[which] for name, values in branches.items()}


def without(branches, *prefixes):
    return {name: values for name, values in branches.items() if not name.startswith(prefixes)}


def chunked(size, **options):
    return processors.Running(chunk_size=size, progress=False, **options)


def in_runner(fileset, instance, executor=None, **options):
    executor = executor or processor.IterativeExecutor(status=False, retries=0)
    options = {"schema": BaseSchema, "metadata_cache": {}} | options
    return processor.Runner(executor, **options)(fileset, instance)


def nano_events(path, tree="Events", schema=BaseSchema):
    file = uproot.open(path, handler=uproot.MemmapSource)
    return NanoEventsFactory.from_root(file, treepath=tree, schemaclass=schema).events()


def jets_of(path, tree="Events", **options):
    return processors.read_jets(nano_events(path, tree), **options)


def anomaly(*arguments, status=0, **options):
    """Run the real command, and check its exit status and that it shows no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def record(folder):
    return json.loads((Path(folder) / "run.json").read_text())


def csv_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def total(results, selection="all", dataset=None):
    (row,) = (
        row
        for row in results.efficiencies
        if (row.selection, row.segment) == (selection, "total") and dataset in (None, row.dataset)
    )
    return row


def assert_same_histograms(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert np.array_equal(ours["counts"].values(flow=True), theirs["counts"].values(flow=True))
    for name, histogram in ours.items():
        assert list(histogram.axes[0]) == list(theirs[name].axes[0])
        for sums in ("values", "variances"):
            mine, other = (getattr(each, sums)(flow=True) for each in (histogram, theirs[name]))
            np.testing.assert_allclose(mine, other, rtol=1e-9, atol=1e-9, err_msg=name)


def weighted_copies(folder, branches, files):
    """Write files of the same events with different weights, some of them negative."""
    random, events = np.random.default_rng(5), len(branches["event"])
    folder.mkdir(exist_ok=True)
    for number in range(files):
        weights = random.normal(1, 0.7, events).astype(np.float32)
        write_tree(folder / f"part{number}.root", branches | {"genWeight": weights})
    return folder


def damage_last_basket(path, branch="Constituent_pt"):
    with uproot.open(path) as file:
        stored = file["Events"][branch]
        start = int(stored.member("fBasketSeek")[stored.num_baskets - 1])
    data = bytearray(path.read_bytes())
    data[start + 150 : start + 250] = bytes(100)
    path.write_bytes(data)
