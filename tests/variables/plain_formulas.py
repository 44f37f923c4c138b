"""The variables of one jet in plain numpy, as docs/variables.md defines them.

Those that need subjets or correlators are in test_substructure.py.
"""

from itertools import combinations

import numpy as np


def ratio(a, b):
    return a / b if b else 0.0


class System:
    """Points from the hardest on. A place is eta + i phi, relative to the jet's axis."""

    def __init__(self, radius, z, place, **more):
        order = np.argsort(-z, kind="stable")[: np.count_nonzero(z)]
        self.radius, self.z, self.place = radius, z[order], place[order]
        vars(self).update({name: column[order] for name, column in more.items()})
        self.core = self.around(self.at(0), radius)
        self.seed = next(iter(np.flatnonzero(~self.core)), len(order))
        self.near_seed = self.around(self.at(self.seed), radius)
        self.prong = self.near_seed & ~self.core
        self.rest = ~self.core & ~self.prong

    def at(self, index):
        return self.place[index] if index < len(self.z) else np.nan

    def around(self, place, radius):
        return abs(self.place - place) < radius

    def from_hardest(self, index):
        return np.nan_to_num(abs(self.at(index) - self.at(0)))

    def mass(self, chosen):
        pairs = combinations(zip(self.z[chosen], self.place[chosen], strict=True), 2)
        return np.sqrt(sum(z1 * z2 * abs(a - b) ** 2 for (z1, a), (z2, b) in pairs))


def item(column, index):
    return column[index] if index < len(column) else 0.0


def shapes(points, pt):
    z = points.z
    mass, prong, rest = points.mass(slice(4)), z[points.prong].sum(), z[points.rest].sum()
    return {
        "share": z.sum(),
        "z1": item(z, 0),
        "z2": item(z, 1),
        "z3": item(z, 2),
        "dr12": points.from_hardest(1),
        "dr13": points.from_hardest(2),
        "core": z[points.core].sum(),
        "width": np.sqrt(ratio(z**2 @ abs(points.place - points.at(0)) ** 2, z @ z)),
        "mass": mass,
        "prong_z": prong,
        "prong_dr": points.from_hardest(points.seed),
        "rest": rest,
        "rest_z1": z[points.rest].max(initial=0),
        "mass_gev": mass * pt,
        "prong_gev": prong * pt,
        "rest_gev": rest * pt,
    }


def of_tracks(track, pt):
    sip = np.log(1 + track.significance)
    in_core = track.charge[track.core].sum()
    return {
        "n_soft_tracks": len(track.z),
        "n_hard_tracks": np.sum(track.z * pt > 5),
        "n_core_tracks": track.core.sum(),
        "n_prong_tracks": track.prong.sum(),
        "n_rest_tracks": track.rest.sum(),
        "track_z4": item(track.z, 3),
        "track_core_mass_gev": track.mass(track.core) * pt,
        "track_prong_mass_gev": track.mass(track.near_seed) * pt,
        "charge_sum": abs(track.charge[track.z * pt > 2].sum()),
        "charge_product": item(track.charge, 0) * item(track.charge, 1),
        "core_charge": abs(in_core),
        "prong_charge": np.clip(in_core * track.charge[track.near_seed].sum(), -1, 1),
        "sip1": item(np.sort(sip)[::-1], 0),
        "sip2": item(np.sort(sip)[::-1], 1),
        "sip_lead": item(sip, 0),
        "sip_prong": item(sip, track.seed),
        "sip_mean": ratio(track.z @ sip, track.z.sum()),
        "n_displaced": np.sum(track.significance > 3),
    }


def matches(calo, track):
    hadronic = calo.z * calo.h
    tracked = np.array([track.z[track.around(place, 0.1)].sum() for place in calo.place])
    unmatched = calo.z > 5 * tracked
    out = {
        "lead_had": item(calo.h, 0),
        "second_had": item(calo.h, 1),
        "prong_had": ratio(hadronic[calo.near_seed].sum(), calo.z[calo.near_seed].sum()),
        "prong_tracks": track.z[track.around(calo.at(calo.seed), 0.13)].sum(),
        "lead_track_dr": np.nan_to_num(abs(track.at(0) - item(calo.place, 0))),
        "unmatched_z": item(calo.z[unmatched], 0),
        "unmatched_had": item(calo.h[unmatched], 0),
    }
    for name, index in [("track1", 0), ("track2", 1), ("track_prong", track.seed)]:
        near = calo.around(track.at(index), 0.13)
        out[f"{name}_calo"] = ratio(calo.z[near].sum(), item(track.z, index))
        out[f"{name}_ecal"] = ratio((calo.z - hadronic)[near].sum(), item(track.z, index))
        out[f"{name}_had"] = ratio(hadronic[near].sum(), calo.z[near].sum())
    return out


def uncorrected_pt(jet, track_seeds):
    total = jet["constituents"]["pt"].sum()
    if track_seeds and total < jet["pt"] / 2:
        return jet["pt"]
    return max(total - np.pi * 0.4**2 * jet["rho"], 0)


def variables(jet, track_radius=0.4, track_min_pt=2.0, reference_pt="jet", track_seeds=False):
    """Take a jet as a dict of numbers, with dicts of arrays as its constituents and tracks."""

    def places(particles):
        dphi = np.angle(np.exp(1j * (particles["phi"] - jet["phi"])))
        return particles["eta"] - jet["eta"] + 1j * dphi

    parts, tracks = jet["constituents"], jet["tracks"]
    in_cone = abs(places(tracks)) < track_radius
    own = {name: column[in_cone & (tracks["pt"] > 1)] for name, column in tracks.items()}
    pt = jet["pt"] if reference_pt == "jet" else parts["pt"].sum()
    if reference_pt == "constituents" and track_seeds:
        pt = own["pt"].max(initial=pt)
    with np.errstate(all="ignore"):
        significance = np.nan_to_num(abs(own["dxy"] / own["dxyErr"]), posinf=0)

    z, h, place = parts["pt"] * (1 / pt), parts["hadFraction"], places(parts)
    systems = {
        "calo": System(0.13, z, place, h=h),
        "ecal": System(0.13, z * (1 - h), place),
        "hcal": System(0.13, z * h, place),
        "track": System(
            0.08, own["pt"] / pt, places(own), charge=own["charge"], significance=significance
        ),
        "flow": System(0.1, np.r_[z * (1 - h), own["pt"] / pt], np.r_[place, places(own)]),
    }
    energy = parts["pt"] * np.cosh(parts["eta"])
    return {
        "theta_j": ratio(energy @ h, energy.sum()),
        "n_tracks": np.sum(in_cone & (tracks["pt"] > track_min_pt)),
        **{
            f"{system}_{name}": value
            for system, points in systems.items()
            for name, value in shapes(points, pt).items()
        },
        **of_tracks(systems["track"], pt),
        **matches(systems["calo"], systems["track"]),
        "n_constituents": len(z),
        "jet_pt": jet["pt"],
        "uncorrected_pt": uncorrected_pt(jet, track_seeds),
        "abs_eta": abs(jet["eta"]),
        "pileup": jet["rho"],
    }
