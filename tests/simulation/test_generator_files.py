"""LHE and HepMC files: cutting them into batches, and the merging that they need."""

import bz2
import gzip
import lzma

import pytest

from anomaly import InputError
from anomaly_processors.simulation.event_files import cut
from anomaly_processors.simulation.merging import merging_settings

HEAD, TAIL = b"<LesHouchesEvents>\n<init>\n</init>\n", b"</LesHouchesEvents>\n"
EVENTS = [b"<event>\n%d\n</event>\n" % number for number in range(7)]


def batches(tmp_path, name, data, size=3, most=None):
    """Return the excerpts of a file, and their bytes once the file itself is gone."""
    path = tmp_path / name
    path.write_bytes(data)
    excerpts, _ = cut(path, size, most, tmp_path / "unpacked")
    if path.suffix not in (".lhe", ".hepmc"):
        path.unlink()
    written = []
    for excerpt in excerpts:
        excerpt.write(tmp_path / "part")
        written.append((tmp_path / "part").read_bytes())
    return excerpts, written


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)],
)
@pytest.mark.parametrize(("most", "counts"), [(None, [3, 3, 1]), (6, [3, 3]), (4, [3, 1])])
def test_a_file_is_cut_without_loss_and_unpacked_once(tmp_path, suffix, pack, most, counts):
    data = pack(b"".join([HEAD, *EVENTS, TAIL]))
    excerpts, written = batches(tmp_path, f"a.lhe{suffix}", data, most=most)
    assert [each.events for each in excerpts] == counts
    assert written == [
        b"".join([HEAD, *EVENTS[3 * number : 3 * number + count], TAIL])
        for number, count in enumerate(counts)
    ]


def hepmc(version, weights, events, cross_section=2.5):
    name = {2: "IO_GenEvent", 3: "Asciiv3"}[version]
    lines = [f"HepMC::Version {version}.0", f"HepMC::{name}-START_EVENT_LISTING"]
    if version == 3:
        lines.append("W " + "\\|".join(weights))
    for number in range(events):
        estimate = cross_section * events / (number + 1)
        if version == 2:
            names = " ".join(f'"{each}"' for each in weights)
            lines += [f"E {number}", f"N {len(weights)} {names}", f"C {estimate:e} 0.1"]
        else:
            lines += [f"E {number}", "W 0", f"A 0 GenCrossSection {estimate:e} 0.1 -1 -1"]
    return "\n".join([*lines, f"HepMC::{name}-END_EVENT_LISTING", ""]).encode()


@pytest.mark.parametrize("version", [2, 3])
def test_joined_hepmc_files_keep_their_own_weights_and_cross_sections(tmp_path, version):
    first = hepmc(version, ["MEWeight", "NTrials", "Weight", "WeightNormalisation"], 4)
    second = hepmc(version, ["MUR=2", "Default"], 2, cross_section=3)
    excerpts, written = batches(tmp_path, "a.hepmc", first + b"\n" + second)
    found = [(each.events, each.nominal_weight, each.cross_section) for each in excerpts]
    assert found == [(3, 2, 2.5), (1, 2, 2.5), (2, 1, 3)]
    assert written[-1] == second


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.lhe", HEAD + EVENTS[0], "cut short"),
        ("a.lhe.gz", gzip.compress(HEAD + EVENTS[0] + TAIL)[:-20], "cannot be read"),
        ("a.lhe", 2 * (HEAD + EVENTS[0] + TAIL), "several files joined"),
        ("a.lhe", HEAD + TAIL, "only 0 events"),
        ("a.lhe", b"root\0", "neither LHE nor HepMC"),
        ("a.hepmc", hepmc(2, ["0"], 2)[:-40] + b"\n" + hepmc(2, ["0"], 2), "cut short"),
        ("a.hepmc", hepmc(2, ["0"], 2) + hepmc(3, ["0"], 2), "several files joined"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, name, data, message):
    with pytest.raises(InputError, match=message):
        batches(tmp_path, name, data)


def madgraph(processes, partons=(), **run):
    """Return a header, and an event with ``partons`` as (code, mother) beside a Z boson."""
    card = "\n".join(f"  {value} = {name} ! a comment" for name, value in run.items())
    particles = [(2, -1, 0), (-2, -1, 0), (23, 2, 1), *((c, 1, m) for c, m in partons)]
    event = "\n".join(f"{code} {status} {mother} 0 0 0" for code, status, mother in particles)
    return (
        "generate " + "\nadd process ".join(processes) + f"\n<MGRunCard>\n{card}\n</MGRunCard>\n"
        f"<event>\n{len(particles)} 1 1\n{event}\n</event>\n"
    )


Z_JETS = ["p p > z QCD=0 @0", "p p > z j QCD=1 @1", "p p > z j j, z > j j @2"]


@pytest.mark.parametrize(
    ("processes", "partons", "most_jets"),
    [(Z_JETS, [], 2), (["p p > z"], [(21, 1), (5, 1), (1, 3), (-1, 3)], 1)],
)
def test_mlm_matching_follows_from_the_header(processes, partons, most_jets):
    sample = madgraph(processes, partons, ickkw=1, xqcut="2d1", maxjetflavor=4, pdfwgt="T")
    settings = dict(line.split(" = ") for line in merging_settings("a.lhe", sample, ""))
    assert settings["JetMatching:merge"] == "on"
    assert settings["JetMatching:qCut"] == "30"
    assert settings["JetMatching:nJetMax"] == str(most_jets)


@pytest.mark.parametrize(
    ("sample", "needed"),
    [
        (madgraph(["p p > z [QCD]"], ickkw=3, ptj=8), "JetMatching:qCutME = 8"),
        (madgraph(Z_JETS, ickkw=0), "Merging:nJetMax = 2"),
        (madgraph(["p p > z j"], ickkw=0, ktdurham=30), "Merging:doKTMerging"),
        (madgraph(["p p > z [QCD]"], ickkw=4), "Merging:doUNLOPS"),
    ],
    ids=["fxfx", "multiplicities", "ckkw-l", "unlops"],
)
def test_other_schemes_need_a_card(tmp_path, sample, needed):
    with pytest.raises(InputError, match=needed):
        merging_settings(tmp_path / "a.lhe", sample, "Merging:doKTMerging = off")
    for card in ("Merging:doKTMerging = on", "JetMatching:merge=on", "JetMatching:merge = off"):
        assert merging_settings(tmp_path / "a.lhe", sample, card) == []


def test_different_processes_need_no_merging():
    sample = madgraph(["p p > t j", "p p > t w-"], ickkw=0, ktdurham=-1)
    assert merging_settings("a.lhe", sample, "") == []
