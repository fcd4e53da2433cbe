"""Prints what the PyTorch reference makes of a corpus.

translate:  one translation a line.
trace:      JSON lines of tokens, log-probabilities and attention.
sweep:      a CSV of BLEU with each head masked alone.
"""

import argparse
import json

import sacrebleu

import reference
from common import ARGUMENTS, heads_of, parser_for
from pairs import read_pairs, read_sources
from reference.language_model import LanguageModel


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("model", "corpus", "--prefix"):
        parser.add_argument(name, **ARGUMENTS[name])
    parser.add_argument("--beam", type=int, default=1)
    parser.add_argument("--languages", nargs=2, help="source and target codes, for M2M100 and NLLB")
    prompt = parser.add_argument_group("for a decoder-only language model")
    prompt.add_argument("--prompt-languages", nargs=2, help="required: such as German English")
    prompt.add_argument("--shots", help="a TSV of examples")
    prompt.add_argument("--chat", action="store_true")


def open_model(args: argparse.Namespace, attention: str = "sdpa") -> reference.Model:
    if args.prompt_languages:
        shots = read_pairs(args.shots) if args.shots else []
        return LanguageModel(args.model, args.prompt_languages, shots, args.chat, attention)
    return reference.load(args.model, args.prefix, attention, args.languages)


def sweep(args: argparse.Namespace, model: reference.Model, texts: list[str]) -> None:
    references = [pair.target for pair in read_pairs(args.corpus)[: args.limit]]
    bleu = sacrebleu.BLEU(tokenize=args.tokenize, references=[references])
    base = bleu.corpus_score(model.translate(texts, args.beam), None).score
    print(f"head,bleu,delta_bleu\nnone,{base:.4f},0")
    for head in model.all_heads():
        with model.masked([head]):
            score = bleu.corpus_score(model.translate(texts, args.beam), None).score
        print(f"{head},{score:.4f},{score - base:.4f}", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("job", choices=["translate", "trace", "sweep"])
    add_model_arguments(parser)
    parser.add_argument("--mask", default="", help="such as enc.0.3,cross.5.1")
    parser.add_argument("--tokenize", default="13a")
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()
    texts = read_sources(args.corpus)[: args.limit]
    model = open_model(args, "eager" if args.job == "trace" else "sdpa")

    with model.masked(heads_of(args.mask)):
        if args.job == "translate":
            print(*model.translate(texts, args.beam), sep="\n")
        elif args.job == "trace":
            for text in texts:
                print(json.dumps(model.traced(text, args.beam), ensure_ascii=False))
        else:
            sweep(args, model, texts)


if __name__ == "__main__":
    main()
