"""The scripts' corpora: a TSV of sources and references with no header, or two languages of the demo, as in demo:en-de.

As a program, this prints the corpus that it is given as such a TSV.
"""

import atexit
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent


class Pair(NamedTuple):
    source: str
    target: str


class ContrastiveRow(NamedTuple):
    source: str
    correct: str
    wrong: str
    counterfactual: str


def is_demo(corpus: str) -> bool:
    return corpus.startswith("demo:")


def read_rows(file: Path) -> list[list[str]]:
    # Not splitlines(), which also breaks at characters that a sentence may hold.
    return [line.split("\t") for line in file.read_text(encoding="utf-8").removesuffix("\n").split("\n")]


def read_sources(corpus: str) -> list[str]:
    """The corpus needs no references for this."""
    return [row[0] for row in read_rows(corpus_file(corpus))]


def read_pairs(corpus: str) -> list[Pair]:
    return [Pair(row[0], row[1]) for row in read_rows(corpus_file(corpus))]


def write_pairs(file: Path, pairs: list[Pair]) -> Path:
    file.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return file


def read_set(file: Path) -> list[ContrastiveRow]:
    """A contrastive set has a header. It may lack the counterfactuals."""
    header, *rows = read_rows(file)
    return [ContrastiveRow(*(dict(zip(header, row)).get(name, "") for name in ContrastiveRow._fields)) for row in rows]


def write_set(file: Path, rows: list[ContrastiveRow]) -> Path:
    file.write_text("".join("\t".join(row) + "\n" for row in [ContrastiveRow._fields, *rows]), encoding="utf-8")
    return file


@cache
def corpus_file(corpus: str) -> Path:
    """The demo's columns are copied to a file that lasts as long as the script."""
    if not is_demo(corpus):
        return Path(corpus)
    header, *rows = read_rows(REPOSITORY / "assets/demo.tsv")
    source, _, target = corpus.removeprefix("demo:").partition("-")
    if source not in header or target not in header:
        sys.exit(f"{corpus} must name two of {', '.join(header)}, as in demo:zh-en")
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return write_pairs(Path(folder, "demo.tsv"), [Pair(row[header.index(source)], row[header.index(target)]) for row in rows])


if __name__ == "__main__":
    sys.stdout.buffer.write(corpus_file(sys.argv[1]).read_bytes())
