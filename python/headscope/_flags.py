"""Turns keywords into the flags of a command. The commands themselves say which they have."""

from __future__ import annotations

import difflib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

from . import _native
from ._rows import RowFiles, is_path


@dataclass(frozen=True)
class Flag:
    name: str
    help: str
    kind: str
    choices: list[str]
    default: str
    is_positional: bool
    repeats: bool

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_") + ("_" if iskeyword(self.name) else "")

    def words(self, value: Any, files: RowFiles) -> list[str]:
        if self.kind in ("switch", "bool") and value not in (True, False):
            raise TypeError(f"{self.keyword} must be True or False, not {value!r}")
        if self.kind == "switch":
            return [f"--{self.name}"] if value else []
        if self.kind == "path":
            texts = files.paths(self.keyword, value)
        elif self.name == "mask" and isinstance(value, Mapping):
            texts = [head if edit is None else f"{head}={edit}" for head, edit in value.items()]
        elif isinstance(value, Iterable) and not is_path(value):
            texts = [_text(item) for item in value]
        else:
            texts = [_text(value)]
        if self.name == "mask":
            texts = [",".join(texts)]
        if len(texts) != 1 and not self.repeats:
            raise TypeError(f"{self.keyword} takes one value, not {len(texts)}")
        # After "=", a value may start with a hyphen.
        return texts if self.is_positional else [f"--{self.name}={text}" for text in texts]


def _text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _by_keyword(described: list[dict[str, Any]]) -> dict[str, Flag]:
    flags = [Flag(**fields) for fields in described]
    return {flag.keyword: flag for flag in flags}


_DEFINITIONS = json.loads(_native.definitions())
SHARED = _by_keyword(_DEFINITIONS["shared"])
OWN = {command: _by_keyword(flags) for command, flags in _DEFINITIONS["commands"].items()}
_KEYWORDS = {flag.name: flag.keyword for flags in [SHARED, *OWN.values()] for flag in flags.values()}


def words_for(keywords: Mapping[str, Any], known: Mapping[str, Flag], files: RowFiles) -> list[str]:
    """A keyword that is None keeps its default."""
    for keyword in sorted(keywords.keys() - known.keys()):
        advice = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(keyword, known, n=1))
        raise TypeError(f"unexpected keyword argument {keyword!r}{advice}")
    named: list[str] = []
    positional: list[str] = []
    for keyword, flag in known.items():
        if keywords.get(keyword) is not None:
            (positional if flag.is_positional else named).extend(flag.words(keywords[keyword], files))
    return [*named, "--", *positional] if positional else named


def in_keywords(message: str) -> str:
    """The commands speak of `--source-lang <CODE>`, which here is `source_lang`."""

    def keyword(found: re.Match[str]) -> str:
        return f"`{_KEYWORDS[found[1]]}`" if found[1] in _KEYWORDS else found[0]

    return re.sub(r"(?<![\w-])'?--([a-z]+(?:-[a-z]+)*)(?: <[^>]+>'?|')?", keyword, message)


def described(flags: Iterable[Flag]) -> str:
    """The part of a docstring that lists these keywords."""
    lines = []
    for flag in flags:
        choices = f" [{', '.join(flag.choices)}]" if flag.choices and flag.kind == "str" else ""
        default = f" [default: {flag.default}]" if flag.default else ""
        lines.append(f"    {flag.keyword}: {in_keywords(flag.help)}{choices}{default}")
    return "\n".join(lines)
