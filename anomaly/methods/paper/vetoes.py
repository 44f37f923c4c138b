"""The vetoes of section 4.2: which cells of the table a jet may pass in.

Cells are ranked on one half of a control sample, and opened, rarest first, for as
long as the other half shows that the target holds. On the ranking half itself Eq. 14
breaks its promise, since every cell that a finite sample left empty would pass.
"""

import bisect
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...controls.counts import Tally
from ...core.statistics import Sums, upper_limit
from ...core.typing import Floats, Indices, Mask
from .settings import PaperSettings

# A faint, wide Gaussian orders the cells that the narrow one does not reach.
_WIDE_SIGMA, _WIDE_SHARE = 0.12, 1e-3


class Halves(NamedTuple):
    """A class's jets that rank the cells, and those that calibrate."""

    ranking: Tally
    held_out: Tally


def smoothed_shares(ranking: Tally, smoothing: float) -> Floats:
    """Estimate P_b of Eq. 12, as ``(segments, cells of a segment)``."""
    bins = ranking.weight.shape[-1]
    offsets = np.subtract.outer(np.arange(bins), np.arange(bins))

    def blur(sigma: float) -> Floats:
        spread = np.exp(-0.5 * (offsets / max(sigma, 1e-3)) ** 2)
        spread /= spread.sum(axis=1, keepdims=True)
        weight = ranking.weight
        for _ in range(weight.ndim - 1):
            # Each pass moves the axis that it blurs to the end.
            weight = np.einsum("sb...,bc->s...c", weight, spread)
        return weight

    density = blur(smoothing) + _WIDE_SHARE * blur(_WIDE_SIGMA * bins)
    return np.asarray(density.reshape(len(density), -1) / (np.abs(density).sum() or 1))


def _order(shares: Floats, targets: Mapping[int, float]) -> Indices:
    """Order the cells of some segments so that each nears its target at the same pace."""
    cells, spent = [], []
    for segment, target in targets.items():
        rarest_first = np.argsort(shares[segment], kind="stable")
        cells.append(segment * shares.shape[1] + rarest_first)
        spent.append(np.cumsum(np.maximum(shares[segment, rarest_first], 0)) / target)
    return np.concatenate(cells)[np.argsort(np.concatenate(spent), kind="stable")]


def _vetoed(order: Indices, held_out: Tally, rate: float, confidence: float) -> Indices:
    """Return the cells of ``order`` from the first that takes the upper limit over ``rate``."""
    # With negative weights a running sum can fall again; a veto must not reopen on that.
    weight = np.maximum.accumulate(np.cumsum(held_out.weight.ravel()[order]))
    square = np.cumsum(held_out.square.ravel()[order])
    whole = held_out.sums()

    def limit(last: int) -> float:
        return float(upper_limit(Sums(weight[last], square[last]), whole, confidence))

    return order[bisect.bisect_right(range(len(order)), rate, key=limit) :]


def set_vetoes(
    settings: PaperSettings,
    segments: list[str],
    controls: Mapping[str, Halves],
    rates: Mapping[str, float],
) -> Mask:
    """Return the table: true in the cells where a jet is anomalous."""
    table = np.ones(next(iter(controls.values())).ranking.weight.shape, bool)
    smoothing, confidence = settings.table.smoothing, settings.table.confidence

    # Classes with a total rate go last, tightest first, so that it goes to the cells still open.
    for name in sorted(controls, key=lambda name: rates.get(name, 0)):
        shares = smoothed_shares(controls[name].ranking, smoothing)
        held_out = controls[name].held_out
        targets = {
            segments.index(veto.segment): veto.target
            for veto in settings.vetoes
            if veto.against == name
        }
        if name in rates:
            usual = max(targets.values(), default=1.0)
            paces = dict.fromkeys(range(len(shares)), usual) | targets
            order = _order(shares * table.reshape(shares.shape), paces)
            promises = [(order[table.ravel()[order]], rates[name])]
        else:
            promises = [(_order(shares, {key: 1}), rate) for key, rate in targets.items()]
        for order, rate in promises:
            table.flat[_vetoed(order, held_out, rate, confidence)] = False
    return table
