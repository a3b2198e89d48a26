# Each grey pixel drawn once: our own fixed draw, not a published one.
_target_: rbmjax.data.mnist_stochastic
path: null  # a folder with the four IDX files; null: download them once
url: null  # a mirror
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
