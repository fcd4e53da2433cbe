"""Times calls of the installed package beside the same work in Rust, and a sweep beside the command's."""

import json
import statistics
import time
from collections.abc import Callable

import headscope
from common import output_of, parser_for, timed
from pairs import REPOSITORY

SWEPT_ROWS = 200


def median_ms(call: Callable[[], object], runs: int = 200) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main() -> None:
    binary = parser_for(__doc__, "binary").parse_args().binary
    sentence = (REPOSITORY / "assets/demo.tsv").read_text(encoding="utf-8").splitlines()[1].split("\t")[0]
    model = headscope.Model("zh-en")
    # `pass_s` is the time of the engine's own call, with no flags to parse and no thread to wake.
    passes = [json.loads(output_of(binary, "bench", "--sentence", sentence))["pass_s"] for _ in range(15)]
    print(f"One sentence in Rust: {1000 * statistics.median(passes):.2f} ms")
    print(f"From Python: {median_ms(lambda: model.translate(sentence)):.2f} ms")
    print(f"From Python, in a list: {median_ms(lambda: model.translate([sentence])):.2f} ms")
    print(f"A blank sentence, which is all overhead: {median_ms(lambda: model.translate('')):.2f} ms")

    by_command, _ = timed(output_of, binary, "sweep", "--limit", SWEPT_ROWS, "--no-cache")
    by_python, _ = timed(lambda: headscope.sweep(limit=SWEPT_ROWS, no_cache=True, progress=False))
    print(f"A sweep of {SWEPT_ROWS} rows: {by_command:.2f} s by command, and {by_python:.2f} s from Python")


if __name__ == "__main__":
    main()
