#!/usr/bin/env bash
# Times each command on a small input and on ten times as much, from an empty store, and prints a Markdown table.
# It needs GNU time.
#
#   time_features.sh BINARY [ZH-EN.tsv FI-EN.tsv]
set -euo pipefail
binary=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chinese=$work/zh-en.tsv finnish=$work/fi-en.tsv
python3 "$(dirname "$0")/pairs.py" "${2:-demo:zh-en}" >"$chinese"
python3 "$(dirname "$0")/pairs.py" "${3:-demo:fi-en}" >"$finnish"
minimal_pairs=$(dirname "$0")/../assets/pairs/zh-en.tsv
rows=$work/rows.tsv english=$work/english.txt treebank=$work/english.conllu

# take_rows COUNT CORPUS: its last rows, which the other benchmarks leave alone.
take_rows() {
  if [[ $2 == "$minimal_pairs" ]]; then head -n 1 "$2"; fi >"$rows"
  tail -n "$1" "$2" >>"$rows"
  cut -f 2 "$rows" >"$english"
}

# both NAME COUNT CORPUS ARGUMENTS...: one row of the table. A small corpus lowers the count.
both() {
  local name=$1 corpus=$3 tenth=$(($(wc -l <"$3") / 10)) seconds kilobytes
  local small=$(($2 < tenth ? $2 : tenth))
  shift 3
  printf '| %s | %s |' "$name" "$small"
  for count in "$small" $((10 * small)); do
    take_rows "$count" "$corpus"
    if [[ $1 == train-annotator ]]; then "$binary" annotate "$english" --annotator en >"$treebank" 2>"$work/errors"; fi
    rm -rf "$work/store" "$work/out"
    if ! HEADSCOPE_CACHE=$work/store /usr/bin/time -o "$work/time" -f '%e %M' "$binary" "$@" >/dev/null 2>"$work/errors"; then
      cat "$work/errors" >&2
      exit 1
    fi
    read -r seconds kilobytes <"$work/time"
    printf ' %s s |' "$seconds"
  done
  echo " $((kilobytes / 1000)) MB |"
}

# on_rows COUNT CORPUS COMMAND...: for a command that reads --corpus.
on_rows() {
  both "\`${*:3}\`" "$@" --corpus "$rows" --out "$work/out"
}

echo '| Command | Rows | Time | Ten times the rows | Its peak memory |'
echo '|---|--:|--:|--:|--:|'
on_rows 200 "$chinese" translate
on_rows 200 "$chinese" translate --beam 4
on_rows 200 "$chinese" tokenize
both '`score`' 200 "$chinese" score "$english" "$english"
on_rows 200 "$chinese" suspects
on_rows 1 "$chinese" bench
on_rows 1 "$chinese" trace
on_rows 1 "$chinese" trace --with alti,lens
on_rows 100 "$chinese" depth
on_rows 20 "$chinese" sweep
on_rows 20 "$chinese" sweep --top 10
on_rows 20 "$chinese" sweep --ablation mean
on_rows 20 "$chinese" sweep --measures loss
on_rows 20 "$chinese" sweep --measures gradient
on_rows 20 "$chinese" sweep --measures roles
on_rows 20 "$chinese" prune
on_rows 40 "$chinese" prune --budget 1
on_rows 200 "$chinese" export-model --mask dec.0.1 --remove
on_rows 200 "$finnish" compare --model fi-en-char-d7 --beside fi-en-bpe-d7
on_rows 20 "$chinese" compare --mask cross.5.3 --beside zh-en --heads
on_rows 4 "$minimal_pairs" contrast
on_rows 200 "$finnish" translate --model fi-en-char
on_rows 200 "$finnish" characters --model fi-en-char
on_rows 200 "$finnish" characters --model fi-en-char-d7
on_rows 200 "$chinese" align
on_rows 200 "$chinese" align --own-translation
on_rows 20 "$chinese" linguistics --same-split
on_rows 200 "$chinese" linguistics --this-mask --mask cross.5.3
both '`annotate`' 200 "$chinese" annotate "$english" --annotator en
both '`train-annotator`' 40 "$chinese" train-annotator "$treebank" --language en --out "$work/out"
on_rows 200 "$finnish" probe --model fi-en-char-d7 --tasks pos --layers 3 --usual
on_rows 200 "$chinese" train --model zh-en --steps 5
