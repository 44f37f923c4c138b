"""Draws the README's picture. Usage: leakage.py TEST.json PICTURE.png."""

import sys

import numpy as np
from labelled_jets import RATES, leading, passing, read

from anomaly import Finder
from anomaly.plots import style

SIGNALS = ("diphoton", "dielectron", "ditau")
QCD_RATES = (RATES["qcd"], 1e-2, 3e-3, 1e-3, 3e-4, 1e-4)

if __name__ == "__main__":
    test, picture = sys.argv[1:]
    figure, all_axes = style.panels(len(SIGNALS))
    names, handles = ["extended", "paper"], []
    for index, finder in enumerate(map(Finder.load, names)):
        rates = [rate for rate in QCD_RATES if rate >= finder.tightest_rates["qcd"]]
        finders = [finder.with_rates(**RATES | {"qcd": rate}) for rate in rates]
        samples = read(test, finder.recipe)
        for axes, signal in zip(all_axes, SIGNALS, strict=True):
            found = [100 * np.mean(passing(each, leading(samples[signal]))) for each in finders]
            (handle,) = axes.plot(rates, found, **style.look(index))
            axes.set(title=signal, xlabel="QCD mistag rate", xscale="log", ylim=(0, 100))
        handles.append(handle)
    all_axes[0].set_ylabel("Efficiency [%]")
    style.legend(figure, handles, names)
    figure.savefig(picture, dpi=90)
