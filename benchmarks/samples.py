"""Larger inputs, and inputs in other layouts, made from the events that the project holds."""

import uuid
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
from coffea.nanoevents import BaseSchema, NanoEventsFactory

import anomaly_processors as processors

DEMO = processors.demo_fileset("train").parent
QCD = DEMO / "train/qcd.root"
WHOLE_EVENTS = Path(__file__).parents[1] / "tests/data/whole_events.root"
QUIET = processors.Running(progress=False)
_BASKET_VALUES = 250_000

Branches = dict[str, ak.Array]


def nano_events(path: Path) -> ak.Array:
    """Open a file's events."""
    file = uproot.open(path)
    return NanoEventsFactory.from_root(file, treepath="Events", schemaclass=BaseSchema).events()


def branches_of(path: Path) -> Branches:
    """Read all but the counters."""
    with uproot.open(path) as file:
        return {k: v for k, v in file["Events"].arrays(how=dict).items() if k[0] != "n"}


def as_pfnano(native: Branches, pieces: int = 5) -> Branches:
    """Split each tower into candidates, for the 80 a jet of particle flow. Hadrons are charged."""
    random = np.random.default_rng(1)
    counts = ak.num(native["Constituent_pt"]) * pieces
    pt, eta, phi, hadronic, jet = (
        ak.flatten(native[f"Constituent_{k}"]).to_numpy().repeat(pieces)
        for k in ("pt", "eta", "phi", "hadFraction", "jetIdx")
    )
    charged = random.random(len(pt)) < hadronic
    shares = random.dirichlet(np.ones(pieces), len(pt) // pieces).ravel()
    floats = {
        "pt": pt * shares,
        "eta": random.normal(eta, 0.02),
        "phi": random.normal(phi, 0.02),
        "d0": np.where(charged, random.normal(0, 0.002, len(pt)), -1),
        "d0Err": np.where(charged, 0.002, -1),
        "puppiWeight": np.ones(len(pt)),
    }
    charge = charged * random.choice([-1, 1], len(pt))
    whole = {"charge": charge, "pdgId": np.where(charged, 211 * charge, 22)}
    flat = {f"PFCands_{k}": each.astype(np.float32) for k, each in floats.items()}
    flat |= {f"PFCands_{k}": each.astype(np.int32) for k, each in whole.items()}
    own = {k: ak.unflatten(each, counts) for k, each in flat.items()}
    own["JetPFCands_jetIdx"] = ak.unflatten(jet.astype(np.int32), counts)
    own["JetPFCands_pFCandsIdx"] = ak.values_astype(ak.local_index(own["PFCands_pt"]), np.int32)
    return own | {k: v for k, v in native.items() if not k.startswith(("Constituent", "Track"))}


def as_delphes(whole: Branches) -> Branches:
    """Give whole events the names that Delphes has."""
    renamed = {"Tower_ET": "Tower_pt", "Track_PT": "Track_pt", "Tower_Ehad": "Tower_hadFraction"}
    renamed |= {f"{c}_{k.title()}": f"{c}_{k}" for c in ("Tower", "Track") for k in ("eta", "phi")}
    renamed |= {"Event_Number": "event", "Rho_Rho": "fixedGridRhoFastjetAll"}
    own = {name: whole[stored] for name, stored in renamed.items()}
    return own | {"Tower_Eem": 1 - own["Tower_Ehad"]}


def repeated(stored: Branches, target: Path, events: int, more_branches: int = 0) -> Path:
    """Write a TTree of ``events`` events, with ``more_branches`` of flags as NanoAOD has."""
    widest = max(ak.count(each) / len(each) for each in stored.values())
    flags = {f"HLT_Path{number}": np.bool_ for number in range(more_branches)}
    size = len(next(iter(stored.values())))
    with uproot.recreate(target, compression=uproot.ZSTD(3)) as file:
        types = {name: each.type.content for name, each in stored.items()}
        tree = file.mktree("Events", types | flags, counter_name=lambda n: "n" + n.split("_")[0])
        # No basket holds an event twice, which would compress better than real ones do.
        step = min(int(_BASKET_VALUES / widest), size)
        for first in range(0, events, step):
            rows = np.arange(first, min(first + step, events)) % size
            off = np.zeros(len(rows), bool)
            tree.extend(
                {name: each[rows] for name, each in stored.items()} | dict.fromkeys(flags, off)
            )
    return target


def as_parquet(source: Path, target: Path) -> Path:
    """Copy a ROOT file's events."""
    events = ak.zip(branches_of(source), depth_limit=1)
    ak.to_parquet(events, target, row_group_size=10_000, extensionarray=False)
    return target


def as_rntuple(source: Path, target: Path) -> Path:
    """Copy a ROOT file's events."""
    with uproot.recreate(target, compression=uproot.ZSTD(3)) as file:
        steps = uproot.iterate({source: "Events"}, filter_name="/^[^n]/", step_size=50_000)
        ntuple = file.mkrntuple("Events", next(steps))
        for events in steps:
            ntuple.extend(events)
    return target


def distinct_copies(source: Path, folder: Path, count: int) -> Path:
    """Copy a file under new UUIDs, so that the copies count as other files."""
    with uproot.open(source) as file:
        old = file.file.uuid.bytes
    data = source.read_bytes()
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.root").write_bytes(data.replace(old, uuid.uuid4().bytes))
    return folder
