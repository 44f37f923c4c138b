#!/usr/bin/env bash
# Simulates the signal suite into DIR. Usage: suite.sh DIR [OPTION...], as for `anomaly simulate`.
set -euo pipefail
folder=$1
shift
while read -r name arguments; do
  # shellcheck disable=SC2086
  anomaly simulate $arguments -o "$folder/$name" "$@"
done <<'SUITE'
design/diphoton-10 diphoton --events 1000 --seed 121
design/dielectron-10 dielectron --events 1000 --seed 122
design/ditau-10 ditau --events 4000 --seed 120
design/ditau-5 ditau --mass 5 --events 2000 --seed 106
design/diphoton-1 diphoton --mass 1 --events 1000 --seed 105
design/four-electron four-electron --events 1000 --seed 103
design/dipion-2 dipion --events 1000 --seed 104
design/trackless trackless --events 1000 --seed 101
design/llp-tracker llp-tracker --events 1000 --seed 102
design/four-photon four-photon --events 1000 --seed 107
design/four-tau four-tau --events 2000 --seed 108
design/displaced-electrons dielectron --mass 2 --lifetime 2 --events 1000 --seed 109
design/llp-calorimeter llp-calorimeter --events 3000 --seed 110
design/diphoton-heavy diphoton --higgs-mass 500 --mass 8 --events 1000 --seed 111
design/dipion-10 dipion --mass 10 --events 1000 --seed 112
unseen/diphoton-4 diphoton --mass 4 --events 1000 --seed 201
unseen/dielectron-1 dielectron --mass 1 --events 1000 --seed 202
unseen/dielectron-heavy dielectron --higgs-mass 400 --mass 15 --events 1000 --seed 203
unseen/ditau-15 ditau --higgs-mass 200 --mass 15 --events 2000 --seed 204
unseen/ditau-heavy ditau --higgs-mass 400 --mass 8 --events 1000 --seed 205
unseen/displaced-taus ditau --mass 6 --lifetime 3 --events 2000 --seed 206
unseen/dipion-5 dipion --mass 5 --events 1000 --seed 207
unseen/displaced-pions dipion --mass 1 --lifetime 1 --events 1000 --seed 208
unseen/trackless-2 trackless --mass 2 --events 1000 --seed 209
unseen/trackless-heavy trackless --higgs-mass 300 --mass 20 --events 1000 --seed 210
unseen/four-photon-light four-photon --parent-mass 5 --mass 0.5 --events 1000 --seed 211
unseen/four-electron-heavy four-electron --higgs-mass 300 --parent-mass 20 --mass 1 --events 1000 --seed 212
unseen/four-tau-heavy four-tau --higgs-mass 300 --parent-mass 20 --mass 5 --events 1000 --seed 213
unseen/llp-tracker-far llp-tracker --mass 5 --lifetime 30 --events 1000 --seed 214
unseen/llp-calorimeter-heavy llp-calorimeter --higgs-mass 300 --mass 20 --events 3000 --seed 215
SUITE
