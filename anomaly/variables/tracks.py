"""Declarations: the numbers, charges and impact parameters of a jet's tracks."""

from dataclasses import replace

from ..kernels.extended_variables import TRACK_PRONG
from ..kernels.tracks import DISPLACED_SIGMAS, HARD_TRACK_PT, MIN_CHARGE_PT, MIN_TRACK_PT
from .declaring import in_gev, integer, quantity
from .definitions import Input, Variable

_MASS = "P sqrt(Σ z_i z_j ΔR_ij²) over the pairs of track points"
_NEAR_SEED = f"with ΔR < {TRACK_PRONG} from the second prong's seed, even those in the core"


def _made_from(inputs: tuple[Input, ...], *variables: Variable) -> list[Variable]:
    return [replace(variable, inputs=inputs) for variable in variables]


PRONGS = _made_from(
    ("tracks",),
    integer(
        "n_soft_tracks", f"number of tracks above {MIN_TRACK_PT:g} GeV", "Number of track points"
    ),
    integer(
        "n_hard_tracks",
        f"number of tracks above {HARD_TRACK_PT:g} GeV",
        f"Number of track points with z P > {HARD_TRACK_PT:g} GeV",
    ),
    integer(
        "n_core_tracks",
        "number of tracks in the first prong",
        "Number of points in the track system's core",
    ),
    integer(
        "n_prong_tracks",
        "number of tracks in the second prong",
        "Number of points in the track system's second prong",
    ),
    integer(
        "n_rest_tracks",
        "number of tracks outside two prongs",
        "Number of points in the track system's rest",
    ),
    quantity("track_z4", "pT fraction of the fourth track", "z of the fourth hardest track point"),
    in_gev("track_core_mass_gev", "mass of the first prong's tracks", f"{_MASS} in the core"),
    in_gev("track_prong_mass_gev", "mass of the second prong's tracks", f"{_MASS} {_NEAR_SEED}"),
)

CHARGES = _made_from(
    ("tracks", "track charges"),
    integer(
        "charge_sum",
        "size of the net charge",
        f"abs(Σ q) over the track points with z P > {MIN_CHARGE_PT:g} GeV",
        unit="e",
    ),
    integer(
        "charge_product",
        "whether the two hardest tracks have like charges",
        "q of the hardest track point times q of the second hardest",
        minimum=-1,
        maximum=1,
    ),
    integer(
        "core_charge",
        "size of the first prong's net charge",
        "abs(Σ q) over the track system's core",
        unit="e",
    ),
    integer(
        "prong_charge",
        "whether the two prongs have like charges",
        f"Σ q over the track system's core, times Σ q over the track points {_NEAR_SEED}; "
        "clipped to the range -1 to 1",
        minimum=-1,
        maximum=1,
    ),
)

IMPACTS = _made_from(
    ("tracks", "impact parameters"),
    quantity(
        "sip1",
        "displacement of the most displaced track",
        "The largest sip of a track point",
        high=8,
    ),
    quantity(
        "sip2",
        "displacement of the second most displaced track",
        "The second largest sip of a track point",
        high=8,
    ),
    quantity(
        "sip_lead", "displacement of the hardest track", "sip of the hardest track point", high=8
    ),
    quantity(
        "sip_prong",
        "displacement of the second prong's hardest track",
        "sip of the seed of the track system's second prong",
        high=8,
    ),
    quantity(
        "sip_mean", "mean displacement of the tracks", "Σ z sip / Σ z over the track points", high=8
    ),
    integer(
        "n_displaced",
        "number of displaced tracks",
        f"Number of track points with a significance above {DISPLACED_SIGMAS:g}",
    ),
)
