"""Measures how well attention and ALTI+ tell a dropped source word from those that were translated.

A lexicon is counted from each corpus: a source word's translations are itself and the words that occur with it in the
references (Dice >= 0.2). A word is checked if it occurs once in its source, is not among the commonest, and has a
translation in the reference. It is *kept* if the model's output has one too. There are two kinds of omission:

  natural      The model's own output has no translation of the word, and has the same words when it is cut from the source.
  constructed  The translation of one kept word is cut from the model's output, and the rest is forced.

AUC is the chance that a dropped word scores below a kept word of its sentence. "Lowest" is how often a dropped word
scores lowest of all the sentence's words. Some words score low wherever they stand, so "same word" is how often a
naturally dropped word scores below itself in a sentence that keeps it, each as a multiple of its sentence's mean.

Each method's variant is chosen by AUC on the even rows, over both models and both kinds. The odd rows are reported,
with 95% bootstrap intervals over sentences. "Gain" is in AUC, over plain attention.
"""

import itertools
import random
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from common import lines_of, parser_for
from pairs import REPOSITORY, Pair, read_pairs, write_pairs
from reference.attribution import alti
from reference.models import Transformer

MODELS = {
    "t5-small": ("google-t5/t5-small", "translate English to German: ", "en-de"),
    "zh-en": (str(REPOSITORY / "models/zh-en"), "", "zh-en"),
}
EXAMPLE = "Honestly, the old grey cat, which nobody really liked anyway, slept."
LONGEST_REFERENCE = 26
COMMONEST = 40
STEM = 5


class Word(NamedTuple):
    label: str
    tokens: list[int]


class Omission(NamedTuple):
    row: int
    source: str
    output: str
    dropped: list[str]
    kept: list[str]
    control: "Omission | None" = None
    """A sentence of the same half that keeps the first dropped word."""


class Measured(NamedTuple):
    omission: Omission
    words: list[Word]
    """Those with a letter or a digit."""
    written: list[Word]
    weights: dict[str, np.ndarray]
    """For each method: output tokens x source tokens."""
    control: "Measured | None"


class Variant(NamedTuple):
    method: str
    rows: str
    """Each output token's weights are taken "raw", or as "shares" of what it gives to the sentence's words."""
    pieces: str
    """How the pieces of a source word are joined."""
    steps: str
    """How the output's tokens are joined. "words" averages the pieces of each word, and sums the words but for the end."""

    def use(self, measured: Measured) -> np.ndarray:
        weights = measured.weights[self.method]
        if self.rows == "shares":
            weights = weights / weights[:, [token for word in measured.words for token in word.tokens]].sum(1, keepdims=True)
        by_word = np.stack([getattr(np, self.pieces)(weights[:, word.tokens], 1) for word in measured.words], 1)
        if self.steps == "words":
            use = np.sum([by_word[word.tokens].mean(0) for word in measured.written], 0)
        else:
            use = getattr(np, self.steps)(by_word, 0)
        return use / use.mean()


def variants(method: str) -> list[Variant]:
    """The first is the plain one."""
    return [Variant(method, *choices) for choices in itertools.product(("raw", "shares"), ("sum", "mean", "max"), ("sum", "max", "words"))]


def merged(model: Transformer, ids: list[int], first: int = 0) -> list[Word]:
    """The words from token `first` up to the end token, as the window has them: a piece of Chinese is a word."""
    pieces = model.tokenizer.convert_ids_to_tokens(ids)
    words: list[Word] = []
    for index, piece in list(enumerate(pieces))[first:-1]:
        label = piece.lstrip("▁")
        is_inside = bool(words) and piece == label and re.fullmatch(r"[^\W\u3400-\u9fff]{2}", words[-1].label[-1:] + label[:1])
        if is_inside or (words and not words[-1].label):
            words[-1] = Word(words[-1].label + label, [*words[-1].tokens, index])
        else:
            words.append(Word(label, [index]))
    return words


def source_words(model: Transformer, text: str) -> list[Word]:
    prefix_length = len(model.tokenizer.tokenize(model.prefix.strip()))
    return [word for word in merged(model, model.encode(text), prefix_length) if word.label.isalnum()]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def stems(text: str) -> set[str]:
    return {word[:STEM] for word in words_of(text)}


def without(text: str, word: str) -> str:
    return " ".join(text.replace(word, "", 1).split()).strip(", ")


def count_lexicon(model: Transformer, pairs: list[Pair]) -> dict[str, set[str]]:
    """It leaves out the commonest source words, which often have no word of their own in a translation."""
    rows = [({word.label.lower() for word in source_words(model, pair.source)}, stems(pair.target)) for pair in pairs]
    sources = Counter(word for words, _ in rows for word in sorted(words))
    targets = Counter(stem for _, found in rows for stem in found)
    together = Counter(pair for words, found in rows for pair in itertools.product(words, found))
    lexicon = {word: {word[:STEM]} for word, _ in sources.most_common()[COMMONEST:]}
    for (word, stem), count in together.items():
        if word in lexicon and count >= 3 and 2 * count >= 0.2 * (sources[word] + targets[stem]):
            lexicon[word].add(stem)
    return lexicon


def translate(command: list[str], sources: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        file = write_pairs(Path(folder, "sources.tsv"), [Pair(source, source) for source in sources])
        outputs = lines_of(*command, "--corpus", file, "--columns", "1,2")
    assert len(outputs) == len(sources)
    return outputs


def find_omissions(command: list[str], model: Transformer, pairs: list[Pair]) -> dict[str, list[Omission]]:
    lexicon = count_lexicon(model, pairs)
    pairs = [pair for pair in pairs if len(pair.target.split()) <= LONGEST_REFERENCE]
    chance = random.Random(0)
    suspected, constructed = [], []
    keeping: dict[tuple[str, int], list[Omission]] = defaultdict(list)
    for row, (pair, output) in enumerate(zip(pairs, translate(command, [pair.source for pair in pairs]))):
        labels = [word.label for word in source_words(model, pair.source) if pair.source.count(word.label) == 1]
        checked = [label for label in labels if lexicon.get(label.lower(), set()) & stems(pair.target)]
        written = {label: [word for word in re.findall(r"\w+", output) if stems(word) & lexicon[label.lower()]] for label in checked}
        kept = [label for label in checked if written[label]]
        for label in kept:
            keeping[label, row % 2].append(Omission(row, pair.source, output, [], kept))
        if kept and len(kept) < len(checked):
            suspected.append(Omission(row, pair.source, output, [label for label in checked if not written[label]], kept))
        # The word that is cut must translate this source word alone.
        all_written = [word for words in written.values() for word in words]
        cuttable = [label for label in kept if len(written[label]) == 1 and all_written.count(written[label][0]) == 1]
        if cuttable and len(kept) > 1:
            cut = chance.choice(cuttable)
            shorter = " ".join(re.sub(rf"\s*\b{written[cut][0]}\b", "", output).split())
            constructed.append(Omission(row, pair.source, shorter, [cut], [label for label in kept if label != cut]))

    outputs = iter(translate(command, [without(one.source, word) for one in suspected for word in one.dropped]))
    confirmed = [
        one._replace(dropped=[word for word in one.dropped if sorted(words_of(next(outputs))) == sorted(words_of(one.output))])
        for one in suspected
    ]

    def with_control(one: Omission) -> Omission:
        """It is the nearest in length, which decides how much the words can differ."""
        others = keeping[one.dropped[0], one.row % 2]
        return one._replace(control=min(others, key=lambda other: abs(len(other.source) - len(one.source)), default=None))

    chance.shuffle(constructed)
    return {"natural": [with_control(one) for one in confirmed if one.dropped], "constructed": constructed}


@torch.inference_mode()
def measure(model: Transformer, omission: Omission) -> Measured:
    source, target = model.encode(omission.source), model.encode_target(omission.source, omission.output)
    cross: list[torch.Tensor] = []
    with model.net.register_forward_hook(lambda _, __, out: cross.extend(out.cross_attentions)):
        shares = alti(model, source, target)[:, : len(source)]
    weights = {"attention": torch.cat(cross).mean((0, 1)).numpy(), "ALTI+": shares.numpy()}
    control = omission.control and measure(model, omission.control)
    return Measured(omission, source_words(model, omission.source), merged(model, target), weights, control)


def scores(variant: Variant, sentences: list[Measured]) -> np.ndarray:
    """For each sentence: its AUC, and whether a dropped word is the lowest."""
    found = []
    for measured in sentences:
        use = variant.use(measured)
        dropped, kept = (use[[word.label in labels for word in measured.words]] for labels in (measured.omission.dropped, measured.omission.kept))
        found.append(((1 + np.sign(kept - dropped[:, None]).mean()) / 2, dropped.min() == use.min()))
    return np.array(found, dtype=float)


def same_word_wins(variant: Variant, sentences: list[Measured]) -> np.ndarray:
    def use(measured: Measured, label: str) -> float:
        return variant.use(measured)[[word.label for word in measured.words].index(label)]

    return np.array([use(one, one.omission.dropped[0]) < use(one.control, one.omission.dropped[0]) for one in sentences if one.control])


def with_interval(values: np.ndarray) -> str:
    if not len(values):
        return "-"
    means = np.random.default_rng(0).choice(values, (2000, len(values))).mean(1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{values.mean():.2f} ({low:.2f} to {high:.2f})"


def report(sets: dict[str, list[Measured]], example: Measured) -> None:
    def half(sentences: list[Measured], parity: int) -> list[Measured]:
        return [measured for measured in sentences if measured.omission.row % 2 == parity]

    def tuning_auc(variant: Variant) -> float:
        return float(np.mean([scores(variant, half(sentences, 0))[:, 0].mean() for sentences in sets.values()]))

    families = [variants(method) for method in example.weights]
    shown = list(dict.fromkeys(variant for family in families for variant in (family[0], max(family, key=tuning_auc))))
    print("AUC on the even rows:", ", ".join(f"{' '.join(variant)} {tuning_auc(variant):.3f}" for variant in shown))
    natural = [measured for name, sentences in sets.items() if name.endswith("natural") for measured in sentences]
    for name, sentences in {**sets, "both, natural": natural}.items():
        reported = half(sentences, 1)
        print(f"{name}: {len(reported)} sentences, {sum(one.control is not None for one in reported)} with a control")
        plain_attention = scores(shown[0], reported)
        for variant in shown:
            found = scores(variant, reported)
            gain = with_interval(found[:, 0] - plain_attention[:, 0])
            auc, lowest, same_word = map(with_interval, (*found.T, same_word_wins(variant, reported)))
            print(f"  {' '.join(variant):26} AUC {auc}, gain {gain}, lowest {lowest}, same word {same_word}")
    print(f"{example.omission.source} -> {example.omission.output}")
    for variant in shown:
        use = variant.use(example)
        ranked = sorted(zip(use / use.max(), (word.label for word in example.words)))
        print(f"  {' '.join(variant):26}", ", ".join(f"{label} {value:.2f}" for value, label in ranked))


def gather(binary: str, data: Path, limit: int) -> tuple[dict[str, list[Measured]], Measured]:
    sets, examples = {}, []
    for name, (path, prefix, languages) in MODELS.items():
        model = Transformer(path, prefix, "eager")
        command = [binary, "translate", "--model", path, "--prefix", prefix]
        pairs = [pair for corpus in ("tatoeba", "ntrex") for pair in read_pairs(str(data / languages / f"test.{corpus}.tsv"))]
        for kind, omissions in find_omissions(command, model, pairs).items():
            sets[f"{name}, {kind}"] = [measure(model, omission) for omission in omissions[:limit]]
        if name == "t5-small":
            examples.append(measure(model, Omission(0, EXAMPLE, model.translate([EXAMPLE])[0], [], [])))
    return sets, examples[0]


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("data", type=Path, help="the folder with en-de/ and zh-en/, each with test.tatoeba.tsv and test.ntrex.tsv")
    parser.add_argument("--limit", type=int, default=400, help="sentences for each model and kind, of which half are reported")
    args = parser.parse_args()
    report(*gather(args.binary, args.data, args.limit))


if __name__ == "__main__":
    main()
