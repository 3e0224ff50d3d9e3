"""The model: its types, its file, and the reference that says what it predicts."""
