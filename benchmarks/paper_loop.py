"""The paper's inference as one would write it in C: a loop over tables that calls powf.

It is a generous baseline: the exponents are folded and do-not-care features are left out.
"""

from numpy.typing import NDArray

from benchmarks.programs import Program
from fuzzc.compiler.c.syntax import braces, single
from fuzzc.model.numbers import to_float32
from fuzzc.model.types import CategoryTerm, Model

_SOURCE = """
#include <math.h>
typedef struct {{ int feature, categorical, at; float exponent; }} term;
typedef struct {{ int count, then; float weight[2]; }} rule;
static const float numbers[] = {numbers};
static const term terms[] = {terms};
static const rule rules[] = {rules};
static const unsigned short conditions[] = {conditions};

static float degree(const term *t, int bound, float x)
{{
    const float *p = numbers + t->at + bound * (t->categorical ? t->categorical : 4);
    if (t->categorical) return p[(int)x];
    if (x < p[1]) return x <= p[0] ? 0 : (x - p[0]) / (p[1] - p[0]);
    if (x > p[2]) return x >= p[3] ? 0 : (p[3] - x) / (p[3] - p[2]);
    return 1;
}}

int classify(const float *x)
{{
    float totals[{classes}] = {{0}};
    const unsigned short *condition = conditions;
    int best = 0;
    for (const rule *r = rules; r != rules + sizeof rules / sizeof *rules; r++) {{
        float vote[2] = {{r->weight[0], r->weight[1]}};
        for (int i = 0; i < r->count; i++) {{
            const term *t = &terms[*condition++];
            for (int bound = 0; bound < 2; bound++)
                vote[bound] *= powf(degree(t, bound, x[t->feature]), t->exponent);
        }}
        totals[r->then] += vote[0] + vote[1];
    }}
    for (int c = 1; c < {classes}; c++)
        if (totals[c] > totals[best]) best = c;
    return totals[best] > 0 ? best : {default};
}}
"""


def paper_loop(model: Model, x: NDArray) -> Program:
    conditions = [condition for rule in model.rules for condition in rule.conditions]
    distinct = sorted(set(conditions))
    numbers, terms = [], []
    for condition in distinct:
        feature, term = model.features[condition.feature], model.term(condition)
        count = len(term.lower) if isinstance(term, CategoryTerm) else 0
        exponent = single(feature.lambda2 / feature.lambda1)
        terms.append(braces((condition.feature, count, len(numbers), exponent)))
        numbers += [single(to_float32(value)) for value in term.lower + term.upper]
    source = _SOURCE.format(
        numbers=braces(numbers),
        terms=braces(terms),
        rules=braces(
            braces((len(r.conditions), r.then, braces(map(single, r.weight)))) for r in model.rules
        ),
        conditions=braces(map(distinct.index, conditions)),
        classes=len(model.classes),
        default=model.default,
    )
    return Program({"model.c": source}, "classify", x)
