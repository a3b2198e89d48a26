# 70,000 digits at pixel > 127, packed with rbmjax.
_target_: rbmjax.data.mnist
train_rows: null  # keep only the first so many
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
