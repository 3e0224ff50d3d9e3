"""Fit on a frame with categories and missing cells, read the rules, and ship them as ONNX.

python examples/python/train_and_compile.py
"""

from pathlib import Path

import polars as pl
from sklearn.model_selection import train_test_split

import fuzzc

table = pl.read_csv(Path(__file__).parent.parent / "data" / "penguins.csv", null_values="NA")
train, test = train_test_split(table, stratify=table["species"], random_state=0)

classifier = fuzzc.FuzzyRuleClassifier(max_rules=5)
classifier.fit(train.drop("species", "year"), train["species"])
print(fuzzc.show(classifier))
print(f"Accuracy on unseen rows: {classifier.score(test, test['species']):.1%}\n")
print(fuzzc.explain(classifier, test.head(1)))

classifier.save("penguins.json")
report = fuzzc.compile(classifier, "penguins.onnx", data=test)
for path, size in report.files.items():
    print(f"Wrote {path}, {size:,} bytes")
