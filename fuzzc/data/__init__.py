"""Read tables and recordings into the arrays that training and the reference take.

A file or a frame goes in. What comes out is a float32 array with a column for each feature, in
which a category is its index and a missing cell is NaN, and each row's class as an index. That
takes three steps.

1. `sources` tells the format, and `delimited`, `workbook`, `arff` or `frames` gives a `Table`,
   whose cells are read a block at a time. In text, `header` and `layout` first find where it lies.
2. `columns` turns each column's cells into numbers (`numbers`) or words (`cells`).
3. For training, `training` works out which columns are features and what the classes are. For a
   model that exists, `rows` takes all that from the model. `recordings` does both for sensor files,
   and `inputs` chooses between tables and recordings.

Four rules hold throughout. Where cells can be read in two ways, the reader stops and asks. What a
model knows is not guessed. A column is left out for what it holds, never for its name alone. And a
column that nothing uses cannot cause an error, so its faults are only noted as it is read, and are
raised by whoever uses it.
"""
