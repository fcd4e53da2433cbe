"""Look inside translation models: mask attention heads and see what changes.

    >>> import headscope
    >>> model = headscope.Model("zh-en")
    >>> model.translate("她给母亲写了一封长信。", mask="cross.5.3")
    'She wrote a long letter to his mother.'

Each command of `headscope` is a function here, with its flags as keywords.
"""

from ._analyses import (
    align,
    annotate,
    characters,
    compare,
    contrast,
    depth,
    export_model,
    linguistics,
    probe,
    prune,
    score,
    suspects,
    sweep,
    tokenize,
    train,
    train_annotator,
)
from ._messages import HeadscopeWarning
from ._model import Likelihood, Model, Trace
from ._native import Error, __version__
from ._results import Figure, Result

__all__ = [
    "Error",
    "Figure",
    "HeadscopeWarning",
    "Likelihood",
    "Model",
    "Result",
    "Trace",
    "__version__",
    "align",
    "annotate",
    "characters",
    "compare",
    "contrast",
    "depth",
    "export_model",
    "linguistics",
    "probe",
    "prune",
    "score",
    "suspects",
    "sweep",
    "tokenize",
    "train",
    "train_annotator",
]
