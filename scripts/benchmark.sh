#!/usr/bin/env bash
# Times the peers and then Headscope, in one run: greedy search, the sweep, and beam 4. Our lines end in the peak memory.
#
#   benchmark.sh BINARY [MODEL [CORPUS [--prefix TEXT]]]
#   benchmark.sh BINARY MODEL CORPUS --prompt-languages German English [FLAGS OF peers.py]
#
# The second is for a language model. It takes 32 rows and no beam, and sweeps only the first $SWEPT of them, or 2.
set -euo pipefail
scripts=$(dirname "$0")
python=${PYTHON:-python3}
binary=$1 model=${2:-$scripts/../models/zh-en}
corpus=$(mktemp --suffix .tsv)
trap 'rm "$corpus"' EXIT
"$python" "$scripts/pairs.py" "${3:-demo:zh-en}" >"$corpus"

ours() { /usr/bin/time -f "$1: %e s, %M kB" "$binary" "$@" --model "$model" --corpus "$corpus" --no-cache; }
peers() { "$python" "$scripts/peers.py" "$model" "$corpus" "$@"; }
without_clicks() { "$python" -c 'import json, sys; print({k: v for k, v in json.load(sys.stdin).items() if k != "clicks"})'; }
bytes_of_sources() { head -n "$1" "$corpus" | cut -f 1 | wc -c; }

if [ "${4:-}" = --prompt-languages ]; then
  languages=(--source-lang "$5" --target-lang "$6")
  swept=${SWEPT:-2}
  peers "${@:4}" --limit 32 --without-transformers
  ours bench "${languages[@]}" --limit 32 | without_clicks
  started=$SECONDS
  ours sweep "${languages[@]}" --limit "$swept" --measures translations >/dev/null
  scaled=$(((SECONDS - started) * $(bytes_of_sources 32) / $(bytes_of_sources "$swept")))
  echo "sweep of all rows: about $scaled s, scaled from that of the first $swept by the length of the sources"
  exit
fi

# The peers add no task by themselves, so Headscope must not either.
task=(--prefix "${5:-}")
flags=("${task[@]}" --limit 128)
peers "${flags[@]}"
ours bench "${flags[@]}" | without_clicks
ours sweep "${flags[@]}" --measures translations >/dev/null

# transformers searches one sentence at a time, so the beam gets fewer.
flags=("${task[@]}" --limit 32 --beam 4)
peers "${flags[@]}"
ours bench "${flags[@]}" | grep -E 'cold_ms|pass_s'
