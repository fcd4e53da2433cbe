"""What an analysis returns."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from . import _native
from ._call import Call
from ._messages import warn
from ._window import open_window

Table = dict[str, list[Any]]


class Figure:
    """A figure. It shows by itself in a notebook."""

    def __init__(self, native: _native.Figure) -> None:
        self._native = native

    @property
    def title(self) -> str:
        return self._native.title

    @property
    def note(self) -> str:
        """What a reader needs to interpret it."""
        return self._native.note

    @property
    def provenance(self) -> dict[str, str]:
        """The model, the corpus, the mask and the settings that it was made from."""
        return dict(self._native.provenance)

    @property
    def table(self) -> Table:
        """The numbers behind it, as columns by name."""
        return self._native.columns()

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        width: Literal["natural", "one-column", "two-columns"] | None = None,
        bare: bool | None = None,
    ) -> None:
        """Writes it as .pdf, .svg or .png, or its numbers as .csv or .tex. `bare` leaves the title and caption off."""
        if missing_fonts := self._native.save(path, width, bare):
            warn(missing_fonts)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = self._native.png()
        pixels = int.from_bytes(png[16:20], "big")
        # It is drawn at 300 dots an inch. At this scale its text is as large as a notebook's.
        return png, {"width": round(pixels * 0.42)}

    def __repr__(self) -> str:
        return f"<Figure: {self.title}>"


class Tables(Mapping[str, Table]):
    """Each is made when it is asked for, since one of attention can have millions of rows."""

    def __init__(self, figures: Mapping[str, _native.Figure]) -> None:
        self._figures = figures

    def __getitem__(self, name: str) -> Table:
        return self._figures[name].columns()

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"<Tables: {', '.join(self)}>"


class Result:
    """All that a command prints, and writes into `--out`.

    Attributes:
        tables: Columns by name, under the name of each CSV file. `pandas.DataFrame` takes one as it is.
        figures: Each `Figure`, under the name of its files.
        lines: What it prints for each row, such as the links of `align`.
        records: What it prints or writes as JSON, such as the scores of `score`.
        text: What else it prints, such as the CoNLL-U of `annotate`.
        messages: What it says on standard error.
    """

    def __init__(self, call: Call) -> None:
        items = call.run(keeps_products=True)
        self._call = call
        self._results = [value for kind, _, value in items if kind == "results"]
        drawn = {name: value for kind, name, value in items if kind == "figure"}
        self.tables: Mapping[str, Table] = Tables(drawn)
        self.figures: dict[str, Figure] = {name: Figure(figure) for name, figure in drawn.items() if figure.is_picture}
        self.lines: list[str] = [value for kind, _, value in items if kind == "line"]
        self.records: list[dict[str, Any]] = [json.loads(value) for kind, _, value in items if kind == "json"]
        self.text: str = "".join(value for kind, _, value in items if kind == "text")
        self.messages: list[str] = call.messages

    def open(self) -> subprocess.Popen[bytes]:
        """Opens it in the window, and returns that process at once."""
        return open_window(self._call, self._results)

    def __repr__(self) -> str:
        parts = [f"{kind}: {', '.join(names)}" for kind, names in [("tables", self.tables), ("figures", self.figures)] if names]
        counts = {"lines": len(self.lines), "records": len(self.records)}
        parts += [f"{kind}: {count}" for kind, count in counts.items() if count]
        return "\n  ".join([f"Result of {self._call.command}", *parts])
