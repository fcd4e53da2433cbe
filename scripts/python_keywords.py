"""Prints python/headscope/_keywords.pyi, the types of every keyword, from the flags of the installed package."""

from headscope._flags import OWN, SHARED, Flag
from headscope._model import MODEL_FLAGS
from headscope._rows import HEADINGS, OF_LINES

START = '''"""The types of the keywords. scripts/python_keywords.py writes this file from the commands' flags."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Rows: TypeAlias = Path | Iterable[Any]
Mask: TypeAlias = str | Iterable[str] | Mapping[str, str | float | None]
'''
# These are parameters of their own, or are set by the function.
PARAMETERS = {"model", "corpus", "json"}


def type_of(flag: Flag) -> str:
    if flag.name == "mask":
        return "Mask"
    if flag.keyword in HEADINGS or flag.keyword in OF_LINES:
        return "Rows"
    one = {"switch": "bool", "path": "Path"}.get(flag.kind, flag.kind)
    if flag.name == "columns":
        one = "int | str"
    elif flag.name in ("beside", "annotator", "vocabulary"):
        one = "Path"
    elif flag.choices and flag.kind == "str":
        one = "Literal[" + ", ".join(f'"{choice}"' for choice in flag.choices) + "]"
    return f"{one} | Sequence[{one}]" if flag.repeats else one


def typed_dict(name: str, base: str, flags: list[Flag], more: str = "") -> str:
    named = [flag for flag in flags if not flag.is_positional and flag.keyword not in PARAMETERS]
    fields = "".join(f"    {flag.keyword}: {type_of(flag)} | None\n" for flag in named) + more
    return f"\nclass {name}({base}, total=False):\n{fields}" if fields else f"\nclass {name}({base}): ...\n"


def main() -> None:
    text = START + typed_dict("OfModel", "TypedDict", list(MODEL_FLAGS.values()), "    progress: bool\n")
    text += typed_dict("OfCorpus", "OfModel", [flag for name, flag in SHARED.items() if name not in MODEL_FLAGS])
    for command, flags in OWN.items():
        # `compare` cannot do without its second model, which is therefore a parameter.
        own = [flag for flag in flags.values() if (command, flag.name) != ("compare", "beside")]
        text += typed_dict(command.title().replace("-", ""), "OfCorpus", own)
    print(text, end="")


if __name__ == "__main__":
    main()
