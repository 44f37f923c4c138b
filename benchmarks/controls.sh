#!/usr/bin/env bash
# Simulates the control samples that the ready finder `extended` has beyond the paper's, into
# DIR/train, and independent ones into DIR/test.
# Usage: controls.sh DIR [OPTION...], as for `anomaly simulate`.
# DIR/train.json and DIR/test.json list them without cross sections, so every jet counts alike.
set -euo pipefail
folder=$1
shift
options=("$@")
mkdir -p "$folder/cards"

# NAME SEED TRAINING_EVENTS TEST_EVENTS SAMPLE...
simulate() {
  local name=$1 seed=$2 train=$3 test=$4
  shift 4
  anomaly simulate "$@" --seed "$seed" --events "$train" -o "$folder/train/$name" "${options[@]}"
  anomaly simulate "$@" --seed $((seed + 1000)) --events "$test" -o "$folder/test/$name" "${options[@]}"
}

# CLASS PDG_CODES PROCESS MASS SEED: a narrow scalar decays to two objects of the class.
pair() {
  local name="$1-$3-$4"
  cat >"$folder/cards/$name.cmnd" <<CARD
Beams:eCM = 13000
ParticleDecays:limitTau0 = on
ParticleDecays:tau0Max = 10
HiggsSM:$3 = on
25:m0 = $4
25:mMin = $(($4 - 10))
25:mMax = $(($4 + 10))
25:onMode = off
25:addChannel = 1 1 100 $2
24:onMode = off
24:onIfAny = 1 3
15:offIfAny = 11 13
CARD
  simulate "$name" "$5" 1000 250 "$folder/cards/$name.cmnd" --prongs 0
}

seed=1100
for class in "photon:22 22" "electron:11 -11" "tau:15 -15"; do
  # Alone, and in the crowded events of a top quark pair.
  for process in gg2H:{450,1300,2600,4800} gg2Httbar:{250,900}; do
    pair "${class%:*}" "${class#*:}" "${process%:*}" "${process#*:}" $((seed += 1))
  done
done

simulate qcd-70 1005 40000 6000 qcd --min-pt-hat 70
simulate qcd-130 1001 52000 6000 qcd --min-pt-hat 130
simulate qcd-250 1002 35000 6000 qcd --min-pt-hat 250
simulate qcd-600 1003 25000 4000 qcd --min-pt-hat 600
simulate qcd-1400 1004 20000 4000 qcd --min-pt-hat 1400

for half in train test; do
  python - "$folder" "$half" >"$folder/$half.json" <<'FILESET'
import json, pathlib, sys
folder, half = pathlib.Path(sys.argv[1]), sys.argv[2]
fileset = {}
for path in sorted(folder.glob(f"{half}/*/*.root")):
    label = path.parent.name.split("-")[0]
    dataset = fileset.setdefault(f"{label}-spread", {"files": {}, "metadata": {"label": label}})
    dataset["files"][str(path.relative_to(folder))] = "Events"
print(json.dumps(fileset, indent=1))
FILESET
done
