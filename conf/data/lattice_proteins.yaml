_target_: rbmjax.data.lattice_proteins
path: null  # the published file, or its folder; null: download it once
url: null  # a mirror
valid_fraction: 0.0  # the share of training rows to hold out for tuning
row_weights: null  # similarity, or a file with a number for each sequence
split: auto  # related rows stay on one side when rows are held out; or random, groups
