"""What the scripts share: their usual arguments, running a program, and timing."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from pairs import REPOSITORY

Result = TypeVar("Result")

ARGUMENTS: dict[str, dict[str, Any]] = {
    "binary": {"help": "such as target/release/headscope"},
    "model": {"nargs": "?", "default": str(REPOSITORY / "models/zh-en"), "help": "a folder or a hub name; models/zh-en by default"},
    "corpus": {"nargs": "?", "default": "demo:zh-en", "help": "a TSV, or two languages of the demo; demo:zh-en by default"},
    "--prefix": {"default": "", "help": "such as 'translate English to German: '"},
}


def parser_for(description: str | None, *arguments: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in arguments:
        parser.add_argument(name, **ARGUMENTS[name])
    return parser


def heads_of(mask: str) -> list[str]:
    return [head for head in mask.split(",") if head]


def output_of(*command: object, stdin: str | None = None) -> str:
    """If the program fails, so does the script, with the program's message."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} ended with {done.returncode}\n{done.stderr}")
    return done.stdout


def lines_of(*command: object) -> list[str]:
    return output_of(*command).split("\n")[:-1]


def timed(job: Callable[..., Result], *arguments: object) -> tuple[float, Result]:
    """The seconds that the job takes, and its result."""
    started = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - started, result
