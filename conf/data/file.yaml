# Your own file. docs/data.md explains each key.
_target_: rbmjax.data.from_file
path: ???
test_path: null
valid_path: null
key: null  # the array or sheet, when a file has several
test_key: null
valid_key: null
test_fraction: 0.1  # without test_path
valid_fraction: 0.0  # without valid_path
train_on_valid: null  # true: the validation rows join the training rows; null: only in `search`
split: auto  # related rows stay on one side when rows are held out; or random, groups
groups: null  # a column, which is not modelled: rows with the same value are related
seed: 0  # of the test split and of stochastic binarization
drop_columns: []  # names, or positions from 1
kinds: null  # of a mixed table's columns, in place of those inferred: {zip:categorical,age:numeric}
keep_labels: false  # true: model a column named label, target or id
label_column: null  # class labels for the probe of `stack`; it is not modelled
binarize: null  # threshold or stochastic
threshold: null  # null: the middle of the range; median: each column's own
packed: null  # true: each value is a byte of eight bits; or how many bits a row has
row_weights: null  # a column, a file with a number for each row, or similarity
alphabet: null  # of sequences; null: detect it; or protein, dna, rna, or your own letters
missing: null  # the words for a missing cell; null: NA, NaN, null and the like
decimal: null  # null: detect it; or . or ,
header: null  # null: detect it
delimiter: null  # null: detect it
encoding: null  # null: detect it; or a name such as cp1251
skip_rows: 0
row_axis: null  # the axis of an array that counts samples
image_shape: null  # [height, width], to draw flat rows as images
max_cells: 1000000000
