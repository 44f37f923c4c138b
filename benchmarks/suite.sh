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
unseen/four-photon four-photon --events 1000 --seed 107
unseen/four-tau four-tau --events 2000 --seed 108
unseen/displaced-electrons dielectron --mass 2 --lifetime 2 --events 1000 --seed 109
unseen/llp-calorimeter llp-calorimeter --events 3000 --seed 110
unseen/diphoton-heavy diphoton --higgs-mass 500 --mass 8 --events 1000 --seed 111
unseen/dipion-10 dipion --mass 10 --events 1000 --seed 112
SUITE
