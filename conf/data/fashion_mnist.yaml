_target_: rbmjax.data.fashion_mnist
path: null  # a folder with the four IDX files; null: download them once
url: null  # a mirror
binarize: threshold  # pixel > 127; or stochastic
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
