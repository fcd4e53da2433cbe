"""Opens the window on what a call worked on. It is a process of its own, since a window needs a main thread."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import _native
from ._call import Call
from ._flags import SHARED, words_for
from ._rows import RowFiles, is_path, json_lines

TABS = {
    "trace": "translate",
    "depth": "explain",
    "sweep": "importance",
    "prune": "importance",
    "contrast": "pairs",
    "characters": "characters",
    "align": "translate",
    "linguistics": "linguistics",
    "probe": "probes",
    "compare": "two-models",
    "suspects": "translate",
    "translate": "translate",
    "tokenize": "translate",
}
# These make a model, which the window opens.
OF_MODELS = {"train", "export-model"}
OF_CORPUS = {"corpus", "reference", "columns", "limit", "sentence", "sentence_reference"}


def open_window(call: Call, results: Sequence[_native.Results] = ()) -> subprocess.Popen[bytes]:
    if call.command not in TABS and call.command not in OF_MODELS:
        raise _native.Error(f"the window has nothing to show of {call.command}")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise _native.Error("there is no display here: run it with out=FOLDER, and open that folder on your desktop")
    folder = Path(tempfile.mkdtemp(prefix="headscope-"))
    try:
        words = window_words(call, results, folder)
        # In a session of its own, it outlasts a Ctrl-C that is meant for the notebook.
        script = "from headscope._window import main; main()"
        return subprocess.Popen([sys.executable, "-c", script, str(folder), *words], start_new_session=True)
    except BaseException:
        shutil.rmtree(folder)
        raise


def window_words(call: Call, results: Sequence[_native.Results], folder: Path) -> list[str]:
    """Writes what the window must read into `folder`."""
    if call.command in OF_MODELS:
        return [f"--model={os.fspath(call.keywords['out'])}"]
    keywords = {name: value for name, value in call.keywords.items() if name in SHARED and name != "out"}
    words = [f"--tab={TABS[call.command]}"]
    words += [f"--beside={os.fspath(name)}" for name in _models_beside(call)[:1]]
    text = call.corpus_text
    if "sentence" in keywords:
        text = json_lines([{"source": keywords.pop("sentence"), "reference": keywords.pop("sentence_reference", "")}])
    if text is not None:
        keywords["corpus"] = folder / "corpus.jsonl"
        keywords["corpus"].write_text(text, encoding="utf-8")
    if call.command == "contrast":
        words += [f"--pairs={os.fspath(keywords['corpus'])}"] if "corpus" in keywords else []
        keywords = {name: value for name, value in keywords.items() if name not in OF_CORPUS}
        # There, the Pairs tab has the switch for patching.
        if keywords.get("ablation") == "patch":
            del keywords["ablation"]
    for part in results:
        part.write(folder / "results")
    return words_for(keywords, SHARED, RowFiles(folder)) + words + ([str(folder / "results")] if results else [])


def _models_beside(call: Call) -> list[str | os.PathLike[str]]:
    """`probe` may have several, also in one string with commas, and the window takes one."""
    beside = call.keywords.get("beside", [])
    if call.command == "probe" and isinstance(beside, str):
        beside = beside.split(",")
    return [beside] if is_path(beside) else list(beside)


def main() -> None:
    folder, *words = sys.argv[1:]
    try:
        sys.exit(_native.main(["headscope", *words]))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
