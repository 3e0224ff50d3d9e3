"""Fit on a frame with category columns, read the rules, and ship them as verified ONNX.

python examples/python/train_and_compile.py
"""

from pathlib import Path

import polars as pl
from sklearn.model_selection import train_test_split

import fuzzc

table = pl.read_csv(Path(__file__).parent.parent / "data" / "crx.csv")
train, test = train_test_split(table, stratify=table["class"], random_state=0)

classifier = fuzzc.FuzzyRuleClassifier(max_rules=5).fit(train.drop("class"), train["class"])
print(fuzzc.show(classifier))
print(f"Accuracy on unseen rows: {classifier.score(test, test['class']):.1%}\n")
print(fuzzc.explain(classifier, test.head(1)))

classifier.save("crx.json")
report = fuzzc.compile(classifier, "crx.onnx", data=test)
for path, size in report.files.items():
    print(f"Wrote {path}, {size:,} bytes")
