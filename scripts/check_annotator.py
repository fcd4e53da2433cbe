"""Scores a Headscope binary's bundled English annotator with gold tokens, apart from its own scoring code.

Exits with 1 if a score is below its floor.
"""

import lzma
import re
import sys
from collections import Counter
from pathlib import Path

from common import output_of, parser_for

FLOORS = {"XPOS": 95.0, "LAS": 83.0, "bracket F1": 80.0}


def sentences(conllu: str) -> list[list[list[str]]]:
    blocks = ([line.split("\t") for line in block.split("\n")] for block in conllu.strip().split("\n\n"))
    return [[fields for fields in block if fields[0].isdigit()] for block in blocks]


def brackets(tree: str) -> Counter[tuple[str, int, int]]:
    """Every labelled phrase but the root, punctuation included."""
    found: Counter[tuple[str, int, int]] = Counter()
    opened: list[tuple[str, int]] = []
    words = 0
    for part in re.findall(r"\([^\s()]+ [^\s()]+\)|\([^\s()]*|\)", tree):
        if part == ")":
            label, start = opened.pop()
            found[label, start, words] += label != "ROOT"
        elif part.endswith(")"):
            words += 1
        else:
            opened.append((re.split("[-=]", part[1:])[0], words))
    return found


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("treebanks", type=Path, help="a folder with the test splits of EWT and GUM")
    args = parser.parse_args()

    def read(name: str) -> str:
        return lzma.decompress((args.treebanks / f"{name}.xz").read_bytes()).decode()

    def annotated(gold: list[list[list[str]]]) -> str:
        text = "\n".join(" ".join("".join(word[1].split()) for word in sentence) for sentence in gold)
        return output_of(args.binary, "annotate", "-", "--pretokenized", stdin=text)

    ewt = sentences(read("en_ewt-ud-test.conllu"))
    pairs = [pair for both in zip(ewt, sentences(annotated(ewt)), strict=True) for pair in zip(*both, strict=True)]
    ours = re.findall("^# constituency = (.*)", annotated(sentences(read("en_gum_open-ud-test.conllu"))), re.MULTILINE)
    trees = [(brackets(a), brackets(b)) for a, b in zip(read("gum_open-test.ptb").strip().split("\n"), ours, strict=True)]
    scores = {
        "XPOS": sum(a[4] == b[4] for a, b in pairs) / len(pairs),
        "LAS": sum((a[6], a[7].split(":")[0]) == (b[6], b[7].split(":")[0]) for a, b in pairs) / len(pairs),
        "bracket F1": 2 * sum((a & b).total() for a, b in trees) / sum(a.total() + b.total() for a, b in trees),
    }
    print(", ".join(f"{name} {100 * score:.2f}" for name, score in scores.items()))
    sys.exit(any(100 * score < FLOORS[name] for name, score in scores.items()))


if __name__ == "__main__":
    main()
