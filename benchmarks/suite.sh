#!/usr/bin/env bash
# Simulates the signal suite into DIR. Usage: suite.sh DIR [OPTION...], as for `anomaly simulate`.
# Settings of a recipe may be chosen by looking at the `design` models, never at the `unseen` ones.
set -euo pipefail
folder=$1
shift
options=("$@")
mkdir -p "$folder/cards"

# A Higgs boson decays to two scalars. Arguments: its mass, theirs, and their c tau in mm.
scalars() {
  cat <<CARD
Beams:eCM = 13000
ParticleDecays:limitTau0 = on
ParticleDecays:tau0Max = 10
HiggsSM:gg2H = on
25:m0 = $1
25:onMode = off
25:addChannel = 1 1 100 36 36
36:m0 = $2
36:mWidth = 1e-6
36:mMin = 0
36:mMax = 0
36:doForceWidth = on
36:tauCalc = off
36:tau0 = $3
15:offIfAny = 11 13
CARD
}

simulate() {
  local name=$1 seed=$2 events=$3
  shift 3
  anomaly simulate "$@" --seed "$seed" --events "$events" -o "$folder/$name" "${options[@]}"
}

# NAME SEED HIGGS_MASS MASS LIFETIME PDG_CODE...: each scalar decays by flat phase space.
decay() {
  local card="$folder/cards/${1#*/}.cmnd"
  { scalars "$3" "$4" "$5"; echo "36:oneChannel = 1 1 100 ${*:6}"; } >"$card"
  simulate "$1" "$2" 600 "$card" --prongs 2
}

# NAME SEED HIGGS_MASS MASS LIFETIME PDG_CODE...: each scalar decays to dark quarks, which shower
# into dark mesons of 1 GeV with this lifetime and decay. The truth holds none of their products,
# so every leading jet is kept.
dark_shower() {
  local card="$folder/cards/${1#*/}.cmnd"
  scalars "$3" "$4" 0 >"$card"
  cat >>"$card" <<CARD
36:oneChannel = 1 1 100 4900101 -4900101
HiddenValley:Ngauge = 3
HiddenValley:nFlav = 1
HiddenValley:FSR = on
HiddenValley:fragment = on
HiddenValley:alphaOrder = 1
HiddenValley:Lambda = 0.5
HiddenValley:pTminFSR = 0.6
4900101:m0 = 0.5
4900101:mWidth = 0
CARD
  for meson in 4900111 4900113; do
    printf '%s\n' "$meson:"{"m0 = 1","mayDecay = on","tau0 = $5","oneChannel = 1 1 0 ${*:6}"} >>"$card"
  done
  simulate "$1" "$2" 600 "$card" --prongs 0
}

decay design/four-pion 301 150 3 0 211 -211 211 -211
decay design/six-pion 302 150 6 0 211 -211 211 -211 211 -211
decay design/three-pion 303 150 2 0 211 -211 111
decay design/electrons-pions 304 150 5 0 11 -11 211 -211
decay design/pions-photons 305 150 6 0 211 -211 22 22
decay design/kaons-mixed 306 200 6 0 321 -321 130 130
decay design/displaced-four-pion 307 150 4 2 211 -211 211 -211
decay design/three-photon 308 150 1.5 0 22 22 22
dark_shower design/dark-pions 309 400 20 0 211 -211
simulate design/dipion-2 104 600 dipion --higgs-mass 150
simulate design/diphoton-1 105 600 diphoton --mass 1 --higgs-mass 150
simulate design/ditau-5 106 600 ditau --mass 5 --higgs-mass 200
simulate design/ditau-heavy 205 600 ditau --mass 20 --higgs-mass 800
simulate design/llp-tracker 102 600 llp-tracker --higgs-mass 150
simulate design/trackless 101 600 trackless --higgs-mass 150

decay unseen/four-kaon 401 200 8 0 321 -321 321 -321
decay unseen/five-pion 402 150 4 0 211 -211 211 -211 111
decay unseen/protons-pions 403 300 10 0 2212 -2212 211 -211
decay unseen/electrons-photon 404 150 3 0 11 -11 22
decay unseen/taus-photon 405 200 10 0 15 -15 22
decay unseen/electron-pion 406 150 2 0 11 211
decay unseen/neutrons-photons 407 200 8 0 2112 -2112 22 22
decay unseen/displaced-six-mixed 408 300 8 5 11 -11 211 -211 22 22
decay unseen/six-photon-heavy 409 1000 10 0 22 22 22 22 22 22
dark_shower unseen/dark-electrons 410 400 20 0 11 -11
dark_shower unseen/dark-displaced 411 400 20 5 211 -211
simulate unseen/four-tau 412 600 four-tau --higgs-mass 400 --parent-mass 25 --mass 6
simulate unseen/displaced-taus 413 600 ditau --higgs-mass 200 --mass 8 --lifetime 1
simulate unseen/dipion-heavy 414 600 dipion --higgs-mass 800 --mass 10
simulate unseen/llp-calorimeter 415 1200 llp-calorimeter --higgs-mass 250 --mass 15
