"""The peers as C programs for a microcontroller.

emlearn compiles the trees, the forests and the network in float. A chip without floating point
suits the others badly in that form, so they are written here as a firmware engineer would write
them: logistic regression with int16 weights, the network with int8 weights, and EBM as int16
lookup tables. Every peer's inputs come scaled and one-hot coded, at no cost to it.
"""

from collections.abc import Callable
from contextlib import chdir
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.cache import data_hash, kept, source_hash
from benchmarks.peers import PEERS
from benchmarks.programs import Program
from benchmarks.tables import one_hot
from fuzzc.compiler.c.syntax import braces
from fuzzc.model.dataset import Dataset
from fuzzc.verification.tools import scratch_folder

with np.errstate(all="warn"):  # importing emlearn makes NumPy raise on underflow, for everyone
    import emlearn

_INT16_REACH = 16_000  # the code of a column's largest training value, which leaves room past it
_PER_DEVIATION = 256  # codes of a standardised input
_LAYERS = """#include <stdint.h>
{tables}
int classify(const int16_t *x)
{{
    int32_t top = INT32_MIN;
    int best = 0;
    {hidden}
    for (int c = 0; c < {outputs}; c++) {{
        int32_t sum = biases[c] * {bias_scale};
        for (int i = 0; i < {inputs}; i++) sum += weights[c][i] * {input};
        if (sum > top) {{ top = sum; best = c; }}
    }}
    return {label};
}}
"""
_HIDDEN = """int32_t units[{0}];
    for (int u = 0; u < {0}; u++) {{
        int32_t sum = unit_biases[u] * 256;
        for (int i = 0; i < {1}; i++) sum += unit_weights[u][i] * x[i];
        units[u] = sum > 0 ? sum >> 6 : 0;
    }}"""
_LOOKUPS = """#include <stdint.h>
{tables}
static int bin(const int16_t *cuts, int count, int reading)
{{
    int low = 0;
    while (low < count) {{
        int middle = (low + count) / 2;
        if (cuts[middle] <= reading) low = middle + 1; else count = middle;
    }}
    return low;
}}

static void add(int32_t *sums, const int16_t *scores)
{{
    for (int c = 0; c < {outputs}; c++) sums[c] += scores[c];
}}

int classify(const int16_t *x)
{{
    int32_t sums[] = {intercepts}, top = INT32_MIN;
    int best = 0;
    {steps}
    for (int c = 0; c < {outputs}; c++)
        if (sums[c] > top) {{ top = sums[c]; best = c; }}
    return {label};
}}
"""


def _int16(values: NDArray) -> NDArray[np.int16]:
    return np.rint(values).clip(-32767, 32767).astype(np.int16)


def _int16_rates(x: NDArray) -> NDArray:
    return _INT16_REACH / np.maximum(np.abs(x).max(axis=0), 1e-30)


def _table(kind: str, name: str, values: NDArray) -> str:
    most = np.iinfo(kind.removesuffix("_t")).max
    whole = np.rint(values).clip(-most, most).astype(int)
    cells = str(whole.tolist()).replace("[", "{").replace("]", "}")
    return f"static const {kind} {name}{''.join(f'[{n}]' for n in whole.shape)} = {cells};\n"


def _label(outputs: int, classes: NDArray) -> tuple[str, str]:
    """Any table that the class needs, and its expression. The sign of a single output decides."""
    label = "best" if outputs > 1 else "top > 0"
    if list(classes) == list(range(len(classes))):
        return "", label
    return _table("uint8_t", "classes", classes), f"classes[{label}]"


def _layers(
    weights: NDArray, classes: NDArray, rows: NDArray, tables: str, **parts: Any
) -> Program:
    outputs, inputs = weights.shape
    more, label = _label(outputs, classes)
    text = _LAYERS.format(
        tables=tables + more, outputs=outputs, inputs=inputs, label=label, **parts
    )
    return Program({"model.c": text}, "classify", _int16(rows * _PER_DEVIATION))


def logistic_in_int16(
    model: Any, classes: NDArray, rows: NDArray, columns: NDArray | None = None
) -> Program:
    """`rows` are standardised, and the model reads all their columns or the given ones."""
    scale = 4096 / max(np.abs(model.coef_).max(), np.abs(model.intercept_).max())
    tables = _table("int16_t", "weights", model.coef_ * scale)
    tables += _table("int16_t", "biases", model.intercept_ * scale)
    reading = "x[i]"
    if columns is not None and len(columns) < rows.shape[1]:
        tables, reading = tables + _table("uint8_t", "slots", columns), "x[slots[i]]"
    parts = {"hidden": "", "bias_scale": _PER_DEVIATION, "input": reading}
    return _layers(model.coef_, classes, rows, tables, **parts)


def network_in_int8(fitted: Any, classes: NDArray, rows: NDArray) -> Program:
    first, second = (weights.T for weights in fitted.coefs_)
    inner = 127 / np.abs(first).max(axis=1).clip(1e-3)  # a scale for each unit
    second = second / inner
    outer = 127 / np.abs(second).max()
    tables = _table("int8_t", "unit_weights", first * inner[:, None])
    tables += _table("int16_t", "unit_biases", fitted.intercepts_[0] * inner)
    tables += _table("int8_t", "weights", second * outer)
    tables += _table("int16_t", "biases", fitted.intercepts_[1] * outer / 16)
    parts = {"hidden": _HIDDEN.format(*first.shape), "bias_scale": 64, "input": "units[i]"}
    return _layers(second, classes, rows, tables, **parts)


def network_in_float(fitted: Any, classes: NDArray, rows: NDArray) -> Program:
    return in_emlearn(fitted, classes, "loadable", rows)


def in_emlearn(fitted: Any, classes: NDArray, method: str, rows: NDArray) -> Program:
    with scratch_folder() as folder, chdir(folder):  # emlearn builds in the current folder
        text = emlearn.convert(fitted, method=method).save(name="peer")
    call = f"peer_predict(x, {rows.shape[1]})"
    if list(classes) != list(range(len(classes))):
        text, call = f"{text}\n{_table('uint8_t', 'classes', classes)}", f"classes[{call}]"
    kind = "int16_t" if rows.dtype == np.int16 else "float"
    text += f"\nint classify(const {kind} *x) {{ return {call}; }}\n"
    return Program({"model.c": text}, "classify", rows, (f"-I{emlearn.includedir}", "-DNDEBUG"))


def _trees(peer: str, training: Dataset, test: Dataset) -> Program:
    """Inline trees, emlearn's fastest form. They are fitted to the int16 codes that they read."""
    rates = _int16_rates(one_hot(training))
    fit = PEERS[peer]._replace(inputs=lambda data: _int16(one_hot(data) * rates)).fit(training)
    fitted = getattr(fit.estimator, "best_estimator_", fit.estimator)
    return in_emlearn(fitted, fit.classes, "inline", _int16(one_hot(test) * rates))


def _standardised(peer: str, write: Callable, training: Dataset, test: Dataset) -> Program:
    (scaler, model), classes, _ = PEERS[peer].fitted(training)
    return write(model, classes, scaler.transform(one_hot(test)))


def _ebm(training: Dataset, test: Dataset) -> Program:
    """Each term is a table of scores, indexed by the bins of its one or two features."""
    model, classes, _ = PEERS["EBM"].fitted(training)
    numeric = [feature.categories is None for feature in training.features]
    rates = np.where(numeric, _int16_rates(training.x), 1)
    scale = 32767 / max(np.abs(scores).max() for scores in model.term_scores_)
    outputs, tables, steps = len(model.intercept_), {}, []
    for term, features in enumerate(model.term_features_):
        scores, index = model.term_scores_[term], ""
        scores = scores.reshape(*scores.shape[: len(features)], outputs)
        for axis, f in enumerate(features):
            level = min(len(features), len(model.bins_[f])) - 1  # pairs may have coarser bins
            bins, name = model.bins_[f][level], f"{f}_{level}"
            # EBM's first bin is for a missing cell, and its last for an unseen category.
            if not numeric[f]:
                codes = range(len(training.features[f].categories))
                seen = {float(text): place for text, place in bins.items()}
                scores = scores.take([seen.get(code, -1) for code in codes], axis)
                index += f"[x[{f}]]"
                continue
            scores = scores.take(range(1, len(bins) + 2), axis)
            index += f"[bin{name}]" if len(bins) else "[0]"
            if len(bins) and name not in tables:
                tables[name] = _table("int16_t", f"cuts{name}", np.ceil(bins * rates[f]))
                steps.append(f"int bin{name} = bin(cuts{name}, {len(bins)}, x[{f}]);")
        tables[term] = _table("int16_t", f"scores{term}", scores * scale)
        steps.append(f"add(sums, scores{term}{index});")
    more, label = _label(outputs, classes)
    text = _LOOKUPS.format(
        tables="".join(tables.values()) + more,
        outputs=outputs,
        intercepts=braces(np.rint(model.intercept_ * scale).astype(int)),
        steps="\n    ".join(steps),
        label=label,
    )
    return Program({"model.c": text}, "classify", _int16(test.x * rates))


EBM = "EBM, int16"
# Each program, with the learner in `PEERS` whose model it holds.
FORMS = {
    EBM: ("EBM", _ebm),
    "forest of 100": ("forest of 100", partial(_trees, "forest of 100")),
    "forest of 10": ("forest of 10", partial(_trees, "forest of 10")),
    "tree": ("tree", partial(_trees, "tree")),
    "network, float": ("network", partial(_standardised, "network", network_in_float)),
    "network, int8": ("network", partial(_standardised, "network", network_in_int8)),
    "logistic, int16": ("logistic", partial(_standardised, "logistic", logistic_in_int16)),
}


def peers_key(training: Dataset, test: Dataset) -> tuple[Any, ...]:
    """All that a peer's program depends on."""
    versions = list(map(version, ("emlearn", "interpret-core", "scikit-learn")))
    rows = data_hash(training), data_hash(test)
    return source_hash("benchmarks/peer*.py"), emlearn.includedir, versions, rows


def peer_program(form: str, training: Dataset, test: Dataset) -> Program:
    return kept((form, peers_key(training, test)), lambda: FORMS[form][1](training, test))
