#!/usr/bin/env bash
# Times the peers and then Headscope, in one run: greedy search, beam 4, and the sweep.
#
#   benchmark.sh BINARY [MODEL [CORPUS [--prefix TEXT]]]
set -euo pipefail
scripts=$(dirname "$0")
python=${PYTHON:-python3}
binary=$1 model=${2:-$scripts/../models/zh-en}
corpus=$(mktemp --suffix .tsv)
trap 'rm "$corpus"' EXIT
"$python" "$scripts/pairs.py" "${3:-demo:zh-en}" >"$corpus"
# The peers add no task by themselves, so Headscope must not either.
task=(--prefix "${5:-}")
flags=("${task[@]}" --limit 128)

ours() { /usr/bin/time -f "$1: %e s, %M kB" "$binary" "$@" --model "$model" --corpus "$corpus" --no-cache; }
"$python" "$scripts/peers.py" "$model" "$corpus" "${flags[@]}"
ours bench "${flags[@]}" | "$python" -c 'import json, sys; print({k: v for k, v in json.load(sys.stdin).items() if k != "clicks"})'
ours sweep "${flags[@]}" --measures translations >/dev/null

# transformers searches one sentence at a time, so the beam gets fewer.
flags=("${task[@]}" --limit 32 --beam 4)
"$python" "$scripts/peers.py" "$model" "$corpus" "${flags[@]}"
ours bench "${flags[@]}" | grep -E 'cold_ms|pass_s'
