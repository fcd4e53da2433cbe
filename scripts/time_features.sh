#!/usr/bin/env bash
# Times each command on a small input and on ten times as much, with nothing stored.
#
#   time_features.sh BINARY [ZH-EN.tsv FI-EN.tsv]
set -euo pipefail
binary=$1
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
chinese=$out/zh-en.tsv finnish=$out/fi-en.tsv
python3 "$(dirname "$0")/pairs.py" "${2:-demo:zh-en}" >"$chinese"
python3 "$(dirname "$0")/pairs.py" "${3:-demo:fi-en}" >"$finnish"
minimal_pairs=$(dirname "$0")/../assets/pairs/zh-en.tsv

both() {
  local corpus=$2 tenth=$(($(wc -l <"$2") / 10))
  local rows=$(($1 < tenth ? $1 : tenth))
  printf '%-52s' "${*:3} ($rows)"
  for limit in "$rows" $((10 * rows)); do
    {
      if [[ $corpus == "$minimal_pairs" ]]; then head -n 1 "$corpus"; fi
      # The last rows, which the other benchmarks leave alone.
      tail -n "$limit" "$corpus"
    } >"$out/corpus.tsv"
    /usr/bin/time -o "$out/time" -f '%e s, %M kB' "$binary" "${@:3}" --corpus "$out/corpus.tsv" --no-cache --out "$(mktemp -d "$out/XXXXXX")" >/dev/null 2>&1
    printf '%24s' "$(cat "$out/time")"
  done
  echo
}

both 200 "$chinese" translate
both 200 "$chinese" translate --beam 4
both 200 "$chinese" suspects
both 200 "$chinese" depth
both 200 "$chinese" align
both 200 "$chinese" align --own-translation
both 1 "$chinese" trace
both 1 "$chinese" trace --with alti,lens
both 4 "$minimal_pairs" contrast
both 40 "$chinese" sweep
both 40 "$chinese" sweep --top 10
both 40 "$chinese" sweep --ablation mean
both 40 "$chinese" sweep --measures loss
both 40 "$chinese" sweep --measures gradient
both 40 "$chinese" prune
both 40 "$chinese" linguistics --same-split
both 200 "$chinese" export-model --mask dec.0.1 --remove
both 200 "$finnish" characters --model fi-en-char
both 200 "$finnish" characters --model fi-en-char-d7
both 200 "$finnish" probe --model fi-en-char-d7 --tasks pos --layers 3 --usual
