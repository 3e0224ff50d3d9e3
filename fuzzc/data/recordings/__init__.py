"""Read files of sensor samples, as people save them, into a row of features for each window.

- `finding` turns a folder, a pattern or a list into files, with the labels that their paths give.
- `reading` finds the channels for training, and `matching` finds those of a model. Both give a
  `Recording` for each file, which `clock` has cut into stretches at its gaps in time.
- `windowing` slides a window along each stretch. `training` measures every feature of the bank on
  those windows, and `rows` measures only a model's own.
- `joining` reads several files as the plain rows of one table, with no windows.
"""
