"""Models and predictions as people read them: text, a web page, explanations and diffs."""
