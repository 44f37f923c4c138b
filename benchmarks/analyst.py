"""The paper's finder as an analyst would write it today: fastjet, xgboost and hist."""

import json
import math
from typing import Any

import awkward as ak
import fastjet
import hist
import numpy as np
import xgboost

from anomaly import Finder
from anomaly.core.typing import Columns
from anomaly.finder.export import exported

_KT = fastjet.JetDefinition(fastjet.kt_algorithm, 1000)


class Analyst:
    """Makes a paper finder's decisions with none of this package's kernels."""

    def __init__(self, finder: Finder) -> None:
        self.finder, files = finder, exported(finder)
        self.boosters = [
            xgboost.Booster(
                {"nthread": 1}, model_file=bytearray(json.dumps(files[each["file"]]).encode())
            )
            for each in files["manifest.json"]["bdts"].values()
        ]

    def _passes(self, v: dict[str, Any]) -> Any:
        v["r1"], v["r2"] = v["e2"] / v["e1"], v["e3"] / np.maximum(v["e2"], 1e-30)
        v["C1"], v["tau31"] = v["r1"] / v["e1"], v["tau3"] / np.maximum(v["tau1"], 1e-9)
        tracks = v["n_tracks"]
        cell = [np.where(v["theta_j"] < 0.25, np.minimum(tracks, 3), 4 + np.minimum(tracks, 4))]
        for booster, bdt in zip(self.boosters, self.finder.grid.bdts, strict=True):
            margin = booster.inplace_predict(np.column_stack([v[name] for name in bdt.variables]))
            cell.append(np.clip((margin - bdt.low) / (bdt.high - bdt.low) * 25, 0, 24).astype(int))
        return self.finder.table[tuple(cell)]

    def process(self, events: ak.Array) -> dict[str, hist.Hist]:
        """Histogram a chunk of native events, as a coffea processor."""
        jets, parts, tracks = (
            ak.zip({k: events[f"{name}_{k}"] for k in ("pt", "eta", "phi", *more)})
            for name, more in [
                ("Jet", ()),
                ("Constituent", ("hadFraction", "jetIdx")),
                ("Track", ()),
            ]
        )
        good = (jets.pt > 50) & (abs(jets.eta) < 2.5)
        index, parts = ak.unzip(ak.cartesian([ak.local_index(jets)[good], parts], nested=True))
        parts = ak.flatten(parts[parts.jetIdx == index])
        jet, track = ak.unzip(ak.cartesian([jets[good], tracks], nested=True))
        near = (_distance(jet.eta, jet.phi, track.eta, track.phi) < 0.4) & (track.pt > 2)

        pt, eta, phi = (ak.values_astype(parts[k], float) for k in ("pt", "eta", "phi"))
        energy = pt * np.cosh(eta)
        momenta = {
            "px": pt * np.cos(phi),
            "py": pt * np.sin(phi),
            "pz": pt * np.sinh(eta),
            "E": energy,
        }
        history = fastjet.ClusterSequence(ak.zip(momenta), _KT)
        jet_pt = np.hypot(ak.sum(momenta["px"], axis=1), ak.sum(momenta["py"], axis=1))
        subjets = history.exclusive_jets_up_to(5)
        subjet_pt = np.hypot(subjets.px, subjets.py)
        a, b = ak.unzip(ak.combinations(subjets.E[ak.argsort(-subjet_pt)][:, :3], 2))
        v = {
            "theta_j": ak.sum(energy * parts.hadFraction, axis=1) / ak.sum(energy, axis=1),
            "n_tracks": ak.flatten(ak.sum(near, axis=2)),
            "lambda_j": np.log10(np.maximum(1 - ak.max(subjet_pt, axis=1) / jet_pt, 1e-6)),
            "epsilon_j": ak.sum(a * b, axis=1) / ak.sum(energy, axis=1) ** 2,
            "e1": ak.sum(pt, axis=1) / jet_pt,
        }
        for n in (1, 2, 3):
            axes = history.exclusive_jets_up_to(n)
            y, azimuth = np.arctanh(axes.pz / axes.E), np.arctan2(axes.py, axes.px)
            apart = _distance(eta[:, :, None], phi[:, :, None], y[:, None], azimuth[:, None])
            v[f"tau{n}"] = ak.sum(pt * ak.min(apart, axis=2), axis=1) / ak.sum(pt, axis=1) / 0.4
        for n in (2, 3):
            options = {"npoint": n, "func": "generic", "normalized": False}
            v[f"e{n}"] = history.exclusive_jets_energy_correlator(1, **options) / jet_pt**n
        v = {name: np.asarray(ak.fill_none(values, 0)) for name, values in v.items()}
        passed = self._passes(v)
        return {
            name: hist.Hist.new.Reg(50, 0, 1).Bool().Weight().fill(values, passed)
            for name, values in v.items()
        }

    def _decide(self, jets: list[tuple[float, float, Any]], tracks: dict[str, Any]) -> bool:
        """Judge one event's jets: eta, phi, and rows of pt, eta, phi and hadFraction."""
        rows = [_one_jet(*jet, tracks) for jet in jets]
        return (
            bool(rows) and self._passes({k: np.array([r[k] for r in rows]) for k in rows[0]}).any()
        )

    def decide_jets(self, jets: Columns, parts: Columns, tracks: Columns, _rho: float) -> bool:
        """Judge one event's jets, given as to the online call."""
        rows, good = _rows(parts), np.flatnonzero(np.abs(jets["eta"]) < 2.5)
        return self._decide(
            [(jets["eta"][j], jets["phi"][j], rows[parts["jetIdx"] == j]) for j in good], tracks
        )

    def decide_event(self, towers: dict[str, Any], tracks: dict[str, Any], rho: float) -> bool:
        """Cluster one event with active areas, and judge its jets."""
        rows = _rows(towers)
        particles = [fastjet.PtYPhiM(*row, 0.0) for row in rows[:, :3].tolist()]
        for index, particle in enumerate(particles):
            particle.set_user_index(index)
        ghosts = fastjet.AreaDefinition(fastjet.active_area, fastjet.GhostedAreaSpec(3.0))
        antikt = fastjet.JetDefinition(fastjet.antikt_algorithm, 0.4)
        history, jets = fastjet.ClusterSequenceArea(particles, antikt, ghosts), []
        for raw in history.inclusive_jets(50):
            jet = raw - raw.area_4vector() * rho
            if jet.pt() > 50 and abs(jet.eta()) < 2.5:
                jets.append(
                    (jet.eta(), jet.phi(), rows[[p.user_index() for p in raw.constituents()]])
                )
        return self._decide(jets, tracks)


def _rows(deposits: Columns) -> Any:
    return np.column_stack([deposits[k] for k in ("pt", "eta", "phi", "hadFraction")]).astype(float)


def _distance(eta_a: Any, phi_a: Any, eta_b: Any, phi_b: Any) -> Any:
    return np.hypot(eta_a - eta_b, (phi_a - phi_b + math.pi) % math.tau - math.pi)


def _one_jet(jet_eta: float, jet_phi: float, rows: Any, tracks: dict[str, Any]) -> dict[str, float]:
    pt, eta, phi, had = rows.T
    history = fastjet.ClusterSequence([fastjet.PtYPhiM(*r, 0.0) for r in rows[:, :3].tolist()], _KT)
    (jet,) = history.exclusive_jets(1)
    subjets = fastjet.sorted_by_pt(history.exclusive_jets_up_to(5))
    hardest, energy, z = np.array([s.E() for s in subjets[:3]]), pt * np.cosh(eta), pt / jet.pt()
    weighted = _distance(eta[:, None], phi[:, None], eta, phi) * z
    near = _distance(jet_eta, jet_phi, tracks["eta"], tracks["phi"]) < 0.4
    v = {
        "theta_j": energy @ had / energy.sum(),
        "n_tracks": np.sum(near & (tracks["pt"] > 2)),
        "lambda_j": math.log10(max(1 - subjets[0].pt() / jet.pt(), 1e-6)),
        "epsilon_j": (hardest.sum() ** 2 - hardest @ hardest) / 2 / jet.E() ** 2,
        "e1": z.sum(),
        "e2": (z @ weighted).sum() / 2,
        "e3": np.trace(weighted @ weighted @ weighted) / 6,
    }
    for n in (1, 2, 3):
        apart = [
            _distance(eta, phi, axis.rap(), axis.phi()) for axis in history.exclusive_jets_up_to(n)
        ]
        v[f"tau{n}"] = pt @ np.min(apart, axis=0) / pt.sum() / 0.4
    return v
