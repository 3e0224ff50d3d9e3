"""Import a model from the IVTURS authors' two files, and fit what those files leave out."""

import logging
from dataclasses import replace

from fuzzc.data.ivturs_files import read_ivturs
from fuzzc.data.options import Data
from fuzzc.files import StrPath
from fuzzc.model.types import Model, Provenance
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.ranges import with_ranges
from fuzzc.training.rows import data_hash, distinct_rows
from fuzzc.training.terms import with_missing_degrees
from fuzzc.version import VERSION

_log = logging.getLogger(__name__)


def import_ivturs(database: StrPath, rulebase: StrPath, data: Data) -> Model:
    """The model in the IVTURS authors' two files, which was trained on the KEEL file `data`.

    That gives the codes, ranges, scales, degrees for missing readings, and sharpness.
    """
    model, rows = read_ivturs(database, rulebase, data)
    rows = with_ranges(distinct_rows(rows))
    pairs = zip(model.features, rows.features, strict=True)
    features = tuple(replace(own, range=seen.range, scale=seen.scale) for own, seen in pairs)
    provenance = Provenance(VERSION, data_hash(rows), options=(("command", "import"),))
    model = replace(model, features=features, provenance=provenance)
    _log.info("The files do not say how rules vote; this assumes additive voting, as in the paper.")
    return with_fitted_sharpness(with_missing_degrees(model, rows), rows)
