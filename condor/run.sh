#!/bin/sh
# Usage: run.sh PYTHON ARGUMENT...   Runs `anomaly ARGUMENT...` on HTCondor, with ./site.toml.
python=$1
shift
exec "$python" -m anomaly_processors "$@" --condor --site site.toml
