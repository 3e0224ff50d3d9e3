"""Everything that the command line does, as typed calls.

A call loads its model, has `data` read its rows, and hands both to the package that does the work.
Polars, Numba and ONNX are imported inside the calls that need them, so that the others start
quickly.

A model may be a `Model`, a fitted classifier or the path of a model file. Data may be a path, a
`TableFile`, a pandas or Polars frame, or a 2-D array. Several tables may be given as a folder, a
pattern, a list, or a mapping from labels.
"""

from fuzzc.api.controllers import import_system
from fuzzc.api.decision import tune
from fuzzc.api.learning import cross_validate, evaluate, read_table, train
from fuzzc.api.models import ModelLike, load_model, save
from fuzzc.api.outputs import compile, verify
from fuzzc.api.prediction import explain, predict, predict_proba, prediction_tables
from fuzzc.api.recordings import read_recordings
from fuzzc.api.rule_bases import diff, import_ivturs, minimize, show
from fuzzc.data.options import Columns, Data, TableFile
from fuzzc.training.settings import Settings

__all__ = [
    "Columns",
    "Data",
    "ModelLike",
    "Settings",
    "TableFile",
    "compile",
    "cross_validate",
    "diff",
    "evaluate",
    "explain",
    "import_ivturs",
    "import_system",
    "load_model",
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
