"""Declarations: the shape of each system of points, and how deposits and tracks match."""

from dataclasses import replace

from ..kernels.extended_variables import CALO_PRONG
from ..kernels.subdetector_shapes import MATCH_RADIUS, UNMATCHED_FACTOR
from .declaring import in_gev, integer, quantity
from .definitions import Input, Variable

_DEPOSITS: tuple[Input, ...] = ("constituents", "hadronic fractions")
_BOTH: tuple[Input, ...] = (*_DEPOSITS, "tracks")


def _shapes(system: str, where: str, point: str, inputs: tuple[Input, ...]) -> list[Variable]:
    """Declare a system's shapes. ``where`` and ``point`` name it and its points in plain words."""
    shapes = [
        quantity("share", f"pT fraction in {where}", "Σ z over all points", high=2.5),
        quantity("z1", f"pT fraction of the hardest {point}", "z of the hardest point"),
        quantity("z2", f"pT fraction of the second {point}", "z of the second hardest point"),
        quantity("z3", f"pT fraction of the third {point}", "z of the third hardest point"),
        quantity(
            "dr12",
            f"distance from the hardest {point} to the second",
            "ΔR from the hardest point to the second hardest",
            high=0.8,
        ),
        quantity(
            "dr13",
            f"distance from the hardest {point} to the third",
            "ΔR from the hardest point to the third hardest",
            high=0.8,
        ),
        quantity("core", f"pT fraction of the first prong in {where}", "Σ z over the core"),
        quantity(
            "width",
            f"width in {where}",
            "sqrt(Σ z² ΔR² / Σ z²) over all points, with ΔR to the hardest",
            high=0.4,
        ),
        quantity(
            "mass",
            f"mass of the four hardest {point}s over the pT",
            "sqrt(Σ z_i z_j ΔR_ij²) over the pairs among the four hardest points",
            high=0.4,
        ),
        quantity(
            "prong_z", f"pT fraction of the second prong in {where}", "Σ z over the second prong"
        ),
        quantity(
            "prong_dr",
            f"distance between the two prongs in {where}",
            "ΔR from the hardest point to the second prong's seed",
            high=0.8,
        ),
        quantity("rest", f"pT fraction outside two prongs in {where}", "Σ z over the rest"),
        quantity(
            "rest_z1",
            f"pT fraction of the hardest {point} outside two prongs",
            "the largest z in the rest",
        ),
        in_gev("mass_gev", f"mass of the four hardest {point}s", f"`{system}_mass` times P"),
        in_gev("prong_gev", f"pT of the second prong in {where}", f"`{system}_prong_z` times P"),
        in_gev("rest_gev", f"pT outside two prongs in {where}", f"`{system}_rest` times P"),
    ]
    return [
        replace(
            shape,
            name=f"{system}_{shape.name}",
            label=f"{system} {shape.label}",
            definition=f"In the {system} system: {shape.definition}",
            inputs=inputs,
        )
        for shape in shapes
    ]


def _around_track(prefix: str, plainly: str, exactly: str) -> list[Variable]:
    deposits = f"over the calo points with ΔR < {CALO_PRONG} from {exactly}"
    return [
        quantity(
            f"{prefix}_calo",
            f"calorimeter pT around {plainly}, over its own",
            f"Σ z {deposits}, divided by that track's z",
            high=10,
            inputs=("constituents", "tracks"),
        ),
        quantity(
            f"{prefix}_ecal",
            f"ECAL pT around {plainly}, over its own",
            f"Σ (1 - h) z {deposits}, divided by that track's z",
            high=10,
            inputs=_BOTH,
        ),
        quantity(
            f"{prefix}_had",
            f"hadronic fraction around {plainly}",
            f"Σ h z / Σ z {deposits}",
            maximum=1,
            inputs=_BOTH,
        ),
    ]


SHAPES = [
    *_shapes("calo", "the calorimeters", "deposit", ("constituents",)),
    *_shapes("ecal", "the ECAL", "ECAL deposit", _DEPOSITS),
    *_shapes("hcal", "the HCAL", "HCAL deposit", _DEPOSITS),
    *_shapes("track", "the tracks", "track", ("tracks",)),
    *_shapes("flow", "the tracks and the ECAL", "track or ECAL deposit", _BOTH),
]

_NEAR_SEED = f"with ΔR < {CALO_PRONG} from the seed of the calo system's second prong"
MATCHES = [
    integer(
        "n_constituents",
        "number of constituents",
        "Number of constituents, whatever their pT",
        bins=100,
        inputs=("constituents",),
    ),
    quantity(
        "lead_had",
        "hadronic fraction of the hardest deposit",
        "h of the hardest calo point",
        maximum=1,
        inputs=_DEPOSITS,
    ),
    quantity(
        "second_had",
        "hadronic fraction of the second deposit",
        "h of the second hardest calo point",
        maximum=1,
        inputs=_DEPOSITS,
    ),
    quantity(
        "prong_had",
        "hadronic fraction of the second prong",
        f"Σ h z / Σ z over the calo points {_NEAR_SEED}, even those in the core",
        maximum=1,
        inputs=_DEPOSITS,
    ),
    quantity(
        "prong_tracks",
        "pT fraction of the tracks that point at the second prong",
        f"Σ z over the track points {_NEAR_SEED}",
        inputs=("constituents", "tracks"),
    ),
    quantity(
        "lead_track_dr",
        "distance from the hardest track to the hardest deposit",
        "ΔR from the hardest track point to the hardest calo point, or to the axis if there is "
        "no calo point",
        high=0.8,
        inputs=("constituents", "tracks"),
    ),
    quantity(
        "unmatched_z",
        "pT fraction of the hardest deposit that no track explains",
        f"z of the hardest calo point where z is over {UNMATCHED_FACTOR:g} times Σ z of the track "
        f"points with ΔR < {MATCH_RADIUS} from it",
        inputs=("constituents", "tracks"),
    ),
    quantity(
        "unmatched_had",
        "hadronic fraction of the hardest deposit that no track explains",
        "h of the point that gives `unmatched_z`",
        maximum=1,
        inputs=_BOTH,
    ),
    *_around_track("track1", "the hardest track", "the hardest track point"),
    *_around_track("track2", "the second track", "the second hardest track point"),
    *_around_track(
        "track_prong",
        "the second prong's hardest track",
        "the seed of the track system's second prong",
    ),
]
