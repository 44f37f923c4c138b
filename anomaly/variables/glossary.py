"""The terms in which the variables are defined."""

from ..kernels.extended_variables import CALO_PRONG, FLOW_PRONG, TRACK_PRONG
from ..kernels.tracks import MIN_TRACK_PT

GLOSSARY = {
    "axis": "The jet's own eta and phi, after pile-up subtraction.",
    "constituents": "The jet's towers or particle-flow candidates as stored, taken as massless, "
    "with no pile-up subtracted. h is one's hadronic fraction, `hadFraction`.",
    "tracks": "Those from the primary vertex. q is one's charge.",
    "ΔR": "sqrt(Δeta² + Δphi²), with Δphi brought into the range -pi to pi. For a sum of "
    "constituents, its rapidity stands for eta.",
    "pT_J, E_J": "The pT and energy of the constituents' four-vector sum.",
    "N subjets": "What is left when the constituents are clustered until N remain: the pair with "
    "the least min(pT_i², pT_j²) ΔR_ij² is replaced by its four-vector sum, again and again "
    "(exclusive kT in the E-scheme, with no beam distance). With N constituents or fewer, each is "
    "a subjet.",
    "P": 'The reference pT. With `reference_pt = "jet"`, it is the jet\'s own. With '
    '`"constituents"`, it is Σ pT over the constituents; if the jet definition has `track_seeds`, '
    "the pT of the hardest track point replaces that where it is larger.",
    "point": "A direction with a fraction z of P. A system is a list of points, with a prong "
    "radius. Points of z = 0 are left out.",
    "calo system": "A point for each constituent, with z = pT / P. "
    f"Its prong radius is {CALO_PRONG}.",
    "ecal system": "A point for each constituent, with z = (1 - h) pT / P. "
    f"Its prong radius is {CALO_PRONG}.",
    "hcal system": "A point for each constituent, with z = h pT / P. "
    f"Its prong radius is {CALO_PRONG}.",
    "track system": f"A point for each track with pT > {MIN_TRACK_PT:g} GeV and "
    "ΔR < `track_radius` from the axis, with z = pT / P. "
    f"Its prong radius is {TRACK_PRONG}.",
    "flow system": "The ecal points, followed by the track points. "
    f"Its prong radius is {FLOW_PRONG}.",
    "hardest": "Largest in z. Of points with equal z, the one that is stored first is harder.",
    "core": "A system's points whose ΔR from its hardest point is below the prong radius.",
    "seed": "The hardest point outside the core. It seeds the second prong.",
    "second prong": "The points outside the core whose ΔR from the seed is below the prong radius.",
    "rest": "The points in neither the core nor the second prong.",
    "significance": "abs(dxy / dxyErr) of a track, or 0 where that is not finite.",
    "sip": "ln(1 + significance).",
    "missing points": "A variable that refers to a point that the jet lacks, such as a third track "
    "or a seed, is 0. A sum runs over the points that there are, and 0 / 0 is 0.",
    "rounding": "z is computed in double precision, as pT times (1 / P) for a constituent and as "
    "pT / P for a track. That decides only exact ties, such as z P > 5 GeV for a track of 5 GeV. "
    "`e2` and `e3` are summed in single precision. The variables beyond the paper's are then "
    "rounded to it, and BDTs round every variable.",
}
