"""The types of the keywords. scripts/python_keywords.py writes this file from the commands' flags."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Rows: TypeAlias = Path | Iterable[Any]
Mask: TypeAlias = str | Iterable[str] | Mapping[str, str | float | None]

class OfModel(TypedDict, total=False):
    mask: Mask | None
    ablation: Literal["zero", "mean", "patch"] | None
    mean_corpus: Rows | None
    mean_column: int | None
    mean_rows: int | None
    beam: int | None
    length_penalty: float | None
    preset: bool | None
    prefix: str | None
    prompt: str | None
    shots: Rows | None
    chat: bool | None
    word_level: bool | None
    source_lang: str | None
    target_lang: str | None
    tokenize: Literal["13a", "intl", "zh", "char", "none"] | None
    annotator: Path | Sequence[Path] | None
    device: Literal["auto", "cpu", "cuda", "metal"] | None
    threads: int | None
    figure_width: Literal["natural", "one-column", "two-columns"] | None
    bare: bool | None
    no_cache: bool | None
    progress: bool

class OfCorpus(OfModel, total=False):
    reference: Rows | None
    columns: int | str | Sequence[int | str] | None
    limit: int | None
    sentence: str | None
    sentence_reference: str | None
    out: Path | None

class Translate(OfCorpus, total=False):
    encoder_layers: int | None

class Tokenize(OfCorpus): ...

class Likelihood(OfCorpus): ...

class Score(OfCorpus): ...

class Suspects(OfCorpus): ...

class Bench(OfCorpus, total=False):
    explain: bool | None

class Trace(OfCorpus, total=False):
    with_: Literal["alti", "sources", "lens", "confidence"] | Sequence[Literal["alti", "sources", "lens", "confidence"]] | None
    on_reference: bool | None
    rows: Literal["predicted", "input"] | None
    head: str | None
    all_heads: bool | None
    words: bool | None
    norm_weighted: bool | None
    hide_special: bool | None
    whole_prompt: bool | None
    side: Literal["full", "masked", "both", "difference"] | None
    word: str | None
    occurrence: int | None
    compare: str | None
    compare_a: str | None
    at_first_difference: bool | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Depth(OfCorpus): ...

class Sweep(OfCorpus, total=False):
    measures: Literal["translations", "loss", "gradient", "roles"] | Sequence[Literal["translations", "loss", "gradient", "roles"]] | None
    top: int | None
    shard: str | None
    against_zeroing: bool | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Prune(OfCorpus, total=False):
    rank_corpus: Rows | None
    same_split: bool | None
    counts: int | Sequence[int] | None
    budget: float | None

class ExportModel(OfCorpus, total=False):
    remove: bool | None

class Contrast(OfCorpus, total=False):
    measures: Literal["heads", "accuracy", "estimate", "positions", "fewest"] | Sequence[Literal["heads", "accuracy", "estimate", "positions", "fewest"]] | None
    shard: str | None
    head: str | None
    pair: int | None
    flip_to: float | None
    bleu_corpus: Rows | None
    bleu_reference: Rows | None
    bleu_columns: int | Sequence[int] | None
    bleu_limit: int | None
    no_bleu: bool | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Characters(OfCorpus, total=False):
    heads: str | None
    norm_weighted: bool | None
    short_only: bool | None
    character: str | None
    position: Literal["first", "inner", "last", "separator", "alone"] | None
    row: int | None
    against_importance: bool | None
    beside: Path | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Align(OfCorpus, total=False):
    pretokenized: bool | None
    print: Literal["links", "words", "scores"] | None
    own_translation: bool | None
    heads: str | None
    rows: Literal["predicted", "input"] | None
    gold: Rows | None
    gold_from: int | None
    gold_order: Literal["source-first", "target-first"] | None
    links: Rows | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Linguistics(OfCorpus, total=False):
    categories: str | Sequence[str] | None
    focus: str | None
    loss: Literal["points", "relative", "precision", "unclipped"] | None
    this_mask: bool | None
    counts: int | Sequence[int] | None
    held_out: bool | None
    same_split: bool | None
    export_texts: Path | None
    values: bool | None
    number_rows: bool | None
    range: float | None
    wide_grid: bool | None

class Annotate(OfCorpus, total=False):
    pretokenized: bool | None

class TrainAnnotator(OfCorpus, total=False):
    language: str | None
    test: Path | Sequence[Path] | None
    tags_only: bool | None

class Probe(OfCorpus, total=False):
    treebank: Path | None
    mucow: Path | None
    tasks: str | Sequence[str] | None
    layers: int | Sequence[int] | None
    poolings: str | Sequence[str] | None
    usual: bool | None
    separator: bool | None
    positions: int | None
    seeds: int | None
    epochs: int | None
    words: int | None
    export_inputs: Path | None
    with_full: bool | None
    beside: Path | Sequence[Path] | None

class Compare(OfCorpus, total=False):
    heads: bool | None

class Train(OfCorpus, total=False):
    dev: Rows | None
    steps: int | None
    batch_tokens: int | None
    longest: int | None
    rate: float | None
    dropout: float | None
    seed: int | None
    float16: bool | None
    architecture: Literal["marian", "lstm"] | None
    unit: Literal["char", "subword"] | None
    vocabulary_size: int | None
    vocabulary: Path | None
    width: int | None
    encoder_layers: int | None
    decoder_layers: int | None
    heads: int | None
    ffn: int | None
