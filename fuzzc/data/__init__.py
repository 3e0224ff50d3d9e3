"""Tables in. `sources.open_table` yields blocks of cells from a file or a frame.

- `training.read_training` and `training.dataset_from_arrays` code them for training.
- `rows.read_rows` and `rows.stream_rows` code them for a model that exists.
- `raw.read_cells` gives them as text.
"""
