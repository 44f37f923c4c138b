#!/usr/bin/env bash
# Trains the ready finders `paper` and `extended`.
# Usage: ready_finders.sh TRAIN.json CONTROLS.json [OPTION...], as for `anomaly train`.
# TRAIN.json has the paper's training samples, and CONTROLS.json those that controls.sh makes.
set -euo pipefail
recipes=$(dirname "$0")/../anomaly/recipes
config=$(mktemp)
trap 'rm "$config"' EXIT
cat >"$config" <<'CONFIG'
jets.detector = { name = "paper", ecal_tower = [0.087, 0.087], hcal_tower = [0.087, 0.087] }
CONFIG
anomaly train "$1" --recipe paper --config "$config" -o "$recipes/paper.json" "${@:3}"
# Samples over so wide a range of pT repay more trees, and a rate of 1e-4 needs the calibration jets.
cat >>"$config" <<'CONFIG'
boosting = { trees = 250, learning_rate = 0.13 }
training.max_fitted = 150_000
CONFIG
anomaly train "$1" "$2" --recipe extended --config "$config" -o "$recipes/extended.json" "${@:3}"
