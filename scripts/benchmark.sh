#!/usr/bin/env bash
# Times the peers and then Headscope, in one run: greedy search, beam 4, and the sweep.
#
#   benchmark.sh BINARY PYTHON PEERS.py MODEL CORPUS.tsv [--prefix TEXT]
set -euo pipefail
binary=$1 python=$2 peers=$3 model=$4 corpus=$5
# The peers add no task by themselves, so Headscope must not either.
task=(--prefix "${7:-}")
flags=("${task[@]}" --limit 128)

ours() { /usr/bin/time -f "$1: %e s, %M kB" "$binary" "$@" --model "$model" --corpus "$corpus" --no-cache; }
"$python" "$peers" "$model" "$corpus" "${flags[@]}"
ours bench "${flags[@]}" | "$python" -c 'import json, sys; print({k: v for k, v in json.load(sys.stdin).items() if k != "clicks"})'
ours sweep "${flags[@]}" --measures translations >/dev/null

# transformers searches one sentence at a time, so the beam gets fewer.
flags=("${task[@]}" --limit 32 --beam 4)
"$python" "$peers" "$model" "$corpus" "${flags[@]}"
ours bench "${flags[@]}" | grep -E 'cold_ms|pass_s'
