"""One run of a command."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._flags import OWN, SHARED, in_keywords, words_for
from ._messages import Watcher
from ._rows import RowFiles, is_path, json_lines, only_columns, rows_of

# What follows the source in a tuple of a contrastive set.
CONTRAST_PARTS = ("correct", "wrong", "counterfactual", "category")


@dataclass
class OpenModel:
    """What a `Model` brings to each call."""

    loaded: _native.Loaded
    keywords: dict[str, Any]
    notes_said: set[str] = field(default_factory=set)


@contextmanager
def watching(watcher: Watcher, files: RowFiles) -> Iterator[None]:
    try:
        yield
    except _native.Error as error:
        raise _native.Error(in_keywords(str(error))) from None
    finally:
        watcher.close()
        files.close()


def repeatable(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are None. A generator becomes a list, since it may be read again."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in keywords.items() if value is not None}


class Call:
    """A command with its keywords. It is kept with the result, which may draw more or open the window."""

    def __init__(self, command: str, keywords: Mapping[str, Any], model: OpenModel | None = None) -> None:
        own = repeatable(keywords)
        if model and "device" in own:
            raise TypeError("a Model stays on its device: give device= to Model()")
        self.command = command
        self.model = model
        self.keywords = {**(model.keywords if model else {}), **own}
        self.shows_progress = self.keywords.pop("progress", True)
        self.messages: list[str] = []
        # Rows go to the command in memory.
        self.corpus_text = self._take_rows()

    def _take_rows(self) -> str | None:
        if "corpus" not in self.keywords or is_path(self.keywords["corpus"]):
            return None
        if "sentence" in self.keywords:
            raise TypeError("give either corpus or sentence")
        rows = rows_of(self.keywords.pop("corpus"), "source", CONTRAST_PARTS if self.command == "contrast" else ())
        if "columns" in self.keywords:
            columns = self.keywords["columns"]
            columns = [columns] if isinstance(columns, (str, int)) else list(columns)
            rows = only_columns(rows, columns)
            self.keywords["columns"] = range(1, len(columns) + 1)
        return json_lines(rows)

    def run(self, keeps_products: bool) -> list[tuple[str, str, Any]]:
        watcher = Watcher(self.shows_progress, self.model.notes_said if self.model else ())
        files = RowFiles()
        with watching(watcher, files):
            items = _native.run(
                self.command,
                words_for(self.keywords, SHARED | OWN[self.command], files),
                model=self.model.loaded if self.model else None,
                corpus=self.corpus_text,
                keeps_products=keeps_products,
                watcher=watcher,
            )
        self.messages = watcher.messages
        if self.model:
            # Such as the task that it was given, which holds for every call.
            self.model.notes_said.update(message for message in watcher.messages if message.startswith("note: the "))
        return items
