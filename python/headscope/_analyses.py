"""A function for each command. They only pass their keywords on."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ._call import Call
from ._flags import OWN, SHARED, described
from ._model import Model
from ._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _keywords as keywords
    from ._keywords import Path, Rows

ModelOrName = Model | str | os.PathLike[str] | None
Function = TypeVar("Function", bound=Callable[..., Any])


def _with_keywords(function: Function) -> Function:
    """Adds the command's help to the docstring."""
    own = described(OWN[function.__name__.replace("_", "-")].values())
    function.__doc__ = f"{function.__doc__}\n\n    Keywords:\n{own}\n\n    Shared keywords:\n{_SHARED_HELP}"
    return function


_SHARED_HELP = described(SHARED.values())


def _run(command: str, model: ModelOrName, **options: Any) -> Result:
    if isinstance(model, Model):
        return Result(Call(command, options, model._open))
    return Result(Call(command, {**options, "model": model}))


@_with_keywords
def sweep(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Sweep]) -> Result:
    """Measures each head's importance over a corpus, or with `top` finds the most important.

    Its main table is "heads", and its main figure "heads-bleu".
    """
    return _run("sweep", model, corpus=corpus, **options)


@_with_keywords
def prune(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Prune]) -> Result:
    """Scores a corpus as more and more heads are masked ("curves"), or finds a mask within a `budget` ("budget")."""
    return _run("prune", model, corpus=corpus, **options)


@_with_keywords
def contrast(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Contrast]) -> Result:
    """Scores minimal pairs, and finds the heads that decide them ("contrast-heads").

    The corpus has the columns source, correct and wrong, and perhaps counterfactual and category. So has a tuple.
    """
    return _run("contrast", model, corpus=corpus, **options)


@_with_keywords
def characters(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Characters]) -> Result:
    """Measures the attention on each character, and on separators. Its first record is the summary."""
    return _run("characters", model, corpus=corpus, **options)


@_with_keywords
def linguistics(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Linguistics]) -> Result:
    """Counts which parts of speech, relations and phrases are lost as heads are masked ("accuracy")."""
    return _run("linguistics", model, corpus=corpus, **options)


@_with_keywords
def probe(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Probe]) -> Result:
    """Trains classifiers on the encoder's states, for morphology and word sense ("probes")."""
    return _run("probe", model, corpus=corpus, **options)


@_with_keywords
def compare(
    corpus: Rows | None = None, *, beside: Model | Path, model: ModelOrName = None, **options: Unpack[keywords.Compare]
) -> Result:
    """Compares the model with the one `beside` it: "compare-scores", "compare-sentences" and, with `heads`, "compare-heads".

    A `Model` that is given as `beside` counts only by its name: it is unmasked, and decodes as the first does.
    """
    if isinstance(beside, Model):
        if beside._open.keywords.get("mask"):
            raise TypeError("the model beside is never masked: give the masked one as model, or export it first")
        beside = beside.name
    return _run("compare", model, corpus=corpus, beside=beside, **options)


@_with_keywords
def depth(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Depth]) -> Result:
    """Decodes from each depth of the encoder: a corpus's BLEU, or the translations of one `sentence`."""
    return _run("depth", model, corpus=corpus, **options)


@_with_keywords
def suspects(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Suspects]) -> Result:
    """Measures signs of a bad translation in each row ("suspects")."""
    return _run("suspects", model, corpus=corpus, **options)


@_with_keywords
def align(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Align]) -> Result:
    """Links the words of each source to those of its reference. Its lines are links such as "0-2"."""
    return _run("align", model, corpus=corpus, **options)


@_with_keywords
def tokenize(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.OfCorpus]) -> Result:
    """Splits each source and reference into the model's tokens, with one record for each row."""
    return _run("tokenize", model, corpus=corpus, **options)


@_with_keywords
def train(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.Train]) -> Result:
    """Trains a new model, or goes on from one, and writes it to `out`. Its record has the development loss."""
    return _run("train", model, corpus=corpus, **options)


@_with_keywords
def export_model(corpus: Rows | None = None, *, model: ModelOrName = None, **options: Unpack[keywords.ExportModel]) -> Result:
    """Writes the model to `out`, with the edits of `mask` in its weights."""
    return _run("export-model", model, corpus=corpus, **options)


@_with_keywords
def score(translations: Rows, references: Rows, **options: Unpack[keywords.OfCorpus]) -> dict[str, Any]:
    """BLEU and chrF, as "bleu" and "chrf" with their signatures.

    Several references are a list of lists, each as long as the translations, as in sacreBLEU.
    """
    return _run("score", None, translations=translations, references=references, json=True, **options).records[0]


@_with_keywords
def annotate(sentences: Rows, **options: Unpack[keywords.Annotate]) -> str:
    """The sentences with their tags, dependencies and trees, as CoNLL-U."""
    return _run("annotate", None, file=sentences, **options).text


@_with_keywords
def train_annotator(treebanks: Path | Sequence[Path], **options: Unpack[keywords.TrainAnnotator]) -> Result:
    """Trains an annotator on treebanks, and writes it to `out`. Its record has the scores on each `test`."""
    return _run("train-annotator", None, treebanks=treebanks, **options)
