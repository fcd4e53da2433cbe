"""A model that stays in memory, and what it gives for a sentence."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._call import Call, OpenModel, repeatable, watching
from ._flags import OWN, SHARED, described, words_for
from ._messages import Watcher
from ._results import Figure, Result
from ._rows import RowFiles, rows_of
from ._window import OF_CORPUS, open_window

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from . import _keywords as keywords
    from ._keywords import Rows

# A model takes every shared flag but those that name one call's input and output.
MODEL_FLAGS = {name: flag for name, flag in SHARED.items() if name not in OF_CORPUS and name != "out"}


@dataclass(frozen=True, eq=False)
class Likelihood:
    """How likely the model finds a translation, in nats. `log_prob` is None for a row that was refused."""

    log_prob: float | None
    target_tokens: list[str]
    log_probs: NDArray[numpy.float32]


@dataclass(frozen=True, eq=False)
class Trace:
    """One sentence's tokens, and what happened inside the model, as `headscope trace` prints them.

    Attributes:
        attention: By kind ("enc", "dec", "cross"): layers x heads x queries x keys.
        log_probs: Of each target token.
        capped: Whether the translation stopped at the length cap.
        alti: With `with_="alti"`: target tokens x (source tokens, then decoder inputs).
        lens: With `with_="lens"`: decoder layers x target tokens.
    """

    source: str
    translation: str
    source_tokens: list[str] = field(repr=False)
    target_tokens: list[str] = field(repr=False)
    source_ids: list[int] = field(repr=False)
    target_ids: list[int] = field(repr=False)
    capped: bool = field(repr=False)
    log_probs: NDArray[numpy.float32] = field(repr=False)
    attention: dict[str, NDArray[numpy.float32]] = field(repr=False)
    _call: Call = field(repr=False)
    alti: NDArray[numpy.float32] | None = field(default=None, repr=False)
    lens: NDArray[numpy.float32] | None = field(default=None, repr=False)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Those of `trace --out`. They are drawn when first asked for, since that tries every head."""
        return {name.removeprefix("row-1/"): figure for name, figure in Result(self._call).figures.items()}

    def open(self) -> subprocess.Popen[bytes]:
        """Opens the sentence in the window, and returns that process at once."""
        return open_window(self._call)


class Model:
    """A bundled model, a folder, or a hub id such as "google-t5/t5-small".

    Its keywords hold for every call that it is used in, unless that call gives its own.
    """

    def __init__(self, name: str | os.PathLike[str] = "zh-en", **options: Unpack[keywords.OfModel]) -> None:
        # A notebook may change its folder before the next call.
        self.name = os.path.abspath(name) if os.path.exists(name) else os.fspath(name)
        given = repeatable({**options, "model": self.name})
        watcher = Watcher(given.get("progress", True))
        files = RowFiles()
        with watching(watcher, files):
            flags = {keyword: value for keyword, value in given.items() if keyword != "progress"}
            self._open = OpenModel(_native.load(words_for(flags, MODEL_FLAGS, files), watcher), given)

    @property
    def heads(self) -> list[str]:
        """Such as "cross.5.3": the kind of attention, then the layer and the head, from 0."""
        return self._open.loaded.heads

    @overload
    def translate(self, sources: str, **options: Unpack[keywords.Translate]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, sources: Rows, **options: Unpack[keywords.Translate]) -> list[str]: ...
    def translate(self, sources: Rows, **options: Unpack[keywords.Translate]) -> str | list[str]:
        """Translates one sentence, or each row of a list, a data frame or a `Path`.

        `mask` edits heads: "cross.5.3" zeroes one, and "enc.2.1=mean,cross.5.3=0.5" replaces one by its mean and scales
        another. A blank row gives "". So does one that is too long, with a warning.
        """
        if isinstance(sources, list) and all(isinstance(text, str) and not text.strip() for text in sources):
            return [""] * len(sources)
        given = {"sentence" if isinstance(sources, str) else "corpus": sources}
        lines = [line for _, _, line in self._call("translate", given, options).run(keeps_products=False)]
        return lines[0] if isinstance(sources, str) else lines

    @overload
    def score(self, sources: str, translations: str, **options: Unpack[keywords.OfModel]) -> Likelihood: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, sources: Rows, translations: Rows | None = None, **options: Unpack[keywords.OfCorpus]) -> list[Likelihood]: ...
    def score(self, sources: Rows, translations: Rows | None = None, **options: Any) -> Likelihood | list[Likelihood]:
        """The log-probability of a given translation of one sentence, or of each row, under any `mask`.

        Without `translations`, they are the references that `sources` has.
        """
        if isinstance(sources, str) != isinstance(translations, str):
            raise TypeError("give one sentence with its translation, or rows of both")
        if isinstance(sources, str):
            given = {"sentence": sources, "sentence_reference": translations}
        elif isinstance(sources, list) and isinstance(translations, list):
            given = {"corpus": _side_by_side(sources, translations)}
        else:
            given = {"corpus": sources, "reference": translations}
        scored = [Likelihood(**row) for _, _, row in self._call("likelihood", given, options).run(keeps_products=False)]
        return scored[0] if isinstance(sources, str) else scored

    def trace(self, source: str, translation: str | None = None, **options: Unpack[keywords.Trace]) -> Trace:
        """Translates one sentence, or follows the `translation` that is given, and records what happens inside."""
        if not isinstance(source, str):
            raise TypeError(f"trace takes one sentence, not a {type(source).__name__}")
        forced = {} if translation is None else {"sentence_reference": translation, "on_reference": True}
        call = self._call("trace", {"sentence": source, **forced}, options)
        (_, _, record), *_ = call.run(keeps_products=_asks_only_for_figures(call.keywords.get("with_", ())))
        return Trace(**record, _call=call)

    def open(self) -> subprocess.Popen[bytes]:
        """Opens it in the window, and returns that process at once."""
        return open_window(self._call("translate", {}, {}))

    def _call(self, command: str, given: dict[str, Any], options: Any) -> Call:
        for keyword in sorted(options.keys() & {"model", "corpus", "sentence", "sentence_reference"}):
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        return Call(command, {**options, **given}, self._open)

    def __repr__(self) -> str:
        return f"Model({self.name!r})"


def _side_by_side(sources: list[Any], translations: list[Any]) -> list[dict[str, Any]]:
    """So that both go to the command in memory."""
    if len(sources) != len(translations):
        raise ValueError(f"there are {len(sources)} sources but {len(translations)} translations")
    return rows_of({"source": sources, "reference": translations}, "source")


def _asks_only_for_figures(extras: Any) -> bool:
    """The command refuses these extras where no figure is wanted."""
    return "sources" in extras or "confidence" in extras


Model.__doc__ = f"{Model.__doc__}\n    Keywords:\n{described(flag for flag in MODEL_FLAGS.values() if flag.name != 'model')}"
Model.trace.__doc__ = f"{Model.trace.__doc__}\n\n    Keywords, beside those of `Model`:\n{described(OWN['trace'].values())}"
