"""Learn a few readable fuzzy rules, or import them, and compile them to verified C or ONNX.

Each name is imported on first use, so that importing fuzzc costs next to nothing.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

from fuzzc.errors import FuzzcError, FuzzcWarning, WarningHandler
from fuzzc.version import VERSION as __version__

if TYPE_CHECKING:
    from fuzzc.api import (
        Columns,
        Settings,
        TableFile,
        compile,
        cross_validate,
        diff,
        evaluate,
        explain,
        import_ivturs,
        import_system,
        minimize,
        predict,
        predict_proba,
        prediction_tables,
        read_recordings,
        read_table,
        save,
        show,
        train,
        tune,
        verify,
    )
    from fuzzc.estimator import FuzzyRuleClassifier, load
    from fuzzc.model.reference import Status
    from fuzzc.model.types import Model
    from fuzzc.verification.c.compiled import CompiledModel

__all__ = [
    "Columns",
    "CompiledModel",
    "FuzzcError",
    "FuzzcWarning",
    "FuzzyRuleClassifier",
    "Model",
    "Settings",
    "Status",
    "TableFile",
    "__version__",
    "compile",
    "cross_validate",
    "diff",
    "evaluate",
    "explain",
    "import_ivturs",
    "import_system",
    "load",
    "minimize",
    "predict",
    "predict_proba",
    "prediction_tables",
    "read_recordings",
    "read_table",
    "save",
    "show",
    "train",
    "tune",
    "verify",
]

# Every other name is fuzzc.api's.
_HOMES = {
    "CompiledModel": "fuzzc.verification.c.compiled",
    "FuzzyRuleClassifier": "fuzzc.estimator",
    "load": "fuzzc.estimator",
    "Model": "fuzzc.model.types",
    "Status": "fuzzc.model.reference",
}

logging.getLogger(__name__).addHandler(WarningHandler())

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'fuzzc' has no attribute {name!r}")
        return getattr(import_module(_HOMES.get(name, "fuzzc.api")), name)

    def __dir__():
        return sorted({*globals(), *__all__})
