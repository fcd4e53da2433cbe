"""What a command says while it runs: warnings, a log, and a progress bar."""

from __future__ import annotations

import logging
import os
import sys
import time
import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, NoReturn

from ._flags import in_keywords

if TYPE_CHECKING:
    from tqdm import tqdm

LOG = logging.getLogger("headscope")
# Quicker work gets no bar.
SECONDS_BEFORE_BAR = 0.5


class HeadscopeWarning(UserWarning):
    """Something that may change how a result should be read, such as a row that was too long."""


def warn(message: str) -> None:
    """Blames the user's line, whichever of our functions it called."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, HeadscopeWarning, stacklevel=level)


class Watcher:
    """The extension module calls it, on the thread that waits."""

    def __init__(self, shows_progress: bool, said_before: Collection[str] = ()) -> None:
        self.messages: list[str] = []
        self._said_before = said_before
        self._shows_progress = shows_progress
        self._started = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None

    def say(self, message: str) -> None:
        message = in_keywords(message)
        self.messages.append(message)
        kind, _, rest = message.partition(": ")
        if kind == "warning" or (kind == "note" and message not in self._said_before):
            warn(rest)
        else:
            LOG.info("%s", message)

    def show_progress(self, stage: str, done: int, total: int | None) -> None:
        if not (self._shows_progress and total) or time.monotonic() - self._started < SECONDS_BEFORE_BAR:
            return
        if self._bar is None or (self._bar.desc, self._bar.total) != (stage, total) or done < self._bar.n:
            # It takes longer to import than most calls take to run.
            from tqdm import tqdm

            self.close()
            self._bar = tqdm(desc=stage, total=total, initial=done, leave=False, unit="", unit_scale=total > 10**6)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
