"""Lists and data frames, in the forms that the commands read.

They become JSON Lines, where no row can pass for a header and no character needs guessing at.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

# The keywords that take rows in place of a file, with the heading that a plain list gets.
HEADINGS = {
    "corpus": "source",
    "shots": "source",
    "mean_corpus": "source",
    "rank_corpus": "source",
    "bleu_corpus": "source",
    "dev": "source",
    "pairs": "source",
    "reference": "reference",
    "references": "reference",
    "bleu_reference": "reference",
    "translations": "hypothesis",
}
# These are read as plain lines.
OF_LINES = {"file", "gold", "links"}

Row = dict[str, Any]


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def _is_frame(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def _is_missing(value: Any) -> bool:
    """None, or one of the marks for a gap: NaN, and pandas' NA and NaT."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return {str(name): _cell(inner) for name, inner in value.items()}
    if isinstance(value, Iterable):
        return [_cell(inner) for inner in value]
    # A reader passes over numbers, but a sentence may be one.
    return "" if _is_missing(value) else str(value)


def _rows_of_frame(frame: Any) -> list[Row]:
    names = list(frame if isinstance(frame, Mapping) else frame.columns)
    if len(set(names)) < len(names):
        raise ValueError(f"two columns have the same name, among {names}")
    if any(isinstance(frame[name], str) for name in names):
        raise TypeError("each value of a dict must be a column; put a single row in a list")
    columns = [list(frame[name]) for name in names]
    if len({len(column) for column in columns}) > 1:
        raise ValueError(f"the columns differ in length: {dict(zip(names, map(len, columns)))}")
    return [_cell(dict(zip(names, cells))) for cells in zip(*columns)]


def rows_of(value: Any, heading: str, rest: Sequence[str] = ()) -> list[Row]:
    """`value` is a frame, a dict of columns, or a list of texts, tuples or dicts.

    A tuple's first cell goes under `heading`, and the others under `rest`, or else are references.
    """
    if _is_frame(value):
        return _rows_of_frame(value)
    if isinstance(value, (set, frozenset, bytes)) or not isinstance(value, Iterable):
        raise TypeError(f"expected a path, a list or a data frame, not {type(value).__name__}")
    rows = []
    for cells in map(_cell, value):
        if isinstance(cells, str):
            cells = {heading: cells}
        elif isinstance(cells, list):
            first, *others = cells or [""]
            if rest and len(others) > len(rest):
                raise ValueError(f"a row has more cells than {(heading, *rest)}")
            references = [text for other in others for text in (other if isinstance(other, list) else [other])]
            cells = {heading: first, **(dict(zip(rest, others)) if rest else {"reference": references})}
        rows.append(cells)
    return rows


def only_columns(rows: list[Row], columns: Sequence[int | str]) -> list[Row]:
    """Each column is a name, or a number from 1 as on the command line."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    numbered: dict[int | str, str] = {**dict(enumerate(names, 1)), **{name: name for name in names}}
    for unknown in (column for column in columns if column not in numbered):
        raise ValueError(f"there is no column {unknown!r} among {names}, which are counted from 1")
    return [{numbered[column]: row.get(numbered[column], "") for column in columns} for row in rows]


def json_lines(rows: list[Row]) -> str:
    return "".join([json.dumps(row, ensure_ascii=False) + "\n" for row in rows])


class RowFiles:
    """The files that stand in for rows. They go when this does, unless they are in a `folder` of the caller's."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._temporary: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._temporary is not None:
            self._temporary.cleanup()

    def paths(self, keyword: str, value: Any) -> list[str]:
        """A list of `str` is rows. Several files are a list of `Path`, and several references a list of lists."""
        if is_path(value):
            return [os.fspath(value)]
        if keyword not in HEADINGS and keyword not in OF_LINES:
            return [os.fspath(path) for path in value]
        if _is_frame(value) or not isinstance(value, (list, tuple)) or not value:
            return [self._written(keyword, keyword, value)]
        if all(isinstance(item, os.PathLike) for item in value):
            return [os.fspath(path) for path in value]
        if HEADINGS.get(keyword) == "reference" and all(_is_whole_column(item) for item in value):
            return [self._written(keyword, f"{keyword}-{number}", rows) for number, rows in enumerate(value, 1)]
        return [self._written(keyword, keyword, value)]

    def _written(self, keyword: str, name: str, value: Any) -> str:
        if self._folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="headscope-")
            self._folder = Path(self._temporary.name)
        if keyword in OF_LINES:
            if _is_frame(value):
                raise TypeError(f"{keyword} takes one column of a data frame, not all of it")
            path = self._folder / f"{name}.txt"
            text = "".join(" ".join(_cell(line).splitlines()) + "\n" for line in value)
        else:
            path = self._folder / f"{name}.jsonl"
            text = json_lines(rows_of(value, HEADINGS[keyword]))
        path.write_text(text, encoding="utf-8")
        return str(path)


def _is_whole_column(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, (str, bytes, Mapping))
