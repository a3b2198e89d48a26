#!/usr/bin/env bash
# Runs the tests with the lowest declared versions on Python 3.11, and with the newest on 3.13.
# Usage: scripts/check_versions.sh [lowest|newest] [pytest's arguments]. Needs uv, and takes as long as two test runs.
set -euo pipefail
cd "$(dirname "$0")/.."
environments=$(mktemp -d)
trap 'rm -rf "$environments"' EXIT

check() {
    local python=$1 resolution=$2
    shift 2
    uv venv --quiet --python "$python" "$environments/$python"
    uv pip install --quiet --python "$environments/$python" --resolution "$resolution" --group dev --editable ".[hdf5,parquet,xlsx,joblib,slurm]"
    uv pip list --python "$environments/$python" 2>/dev/null | grep -E '^(jax|numpy|scipy|optax|wandb) '
    "$environments/$python/bin/python" -m pytest -m "" "$@"
}

case "${1:-}" in
lowest) check 3.11 lowest-direct "${@:2}" ;;
newest) check 3.13 highest "${@:2}" ;;
*) check 3.11 lowest-direct "$@" && check 3.13 highest "$@" ;;
esac
