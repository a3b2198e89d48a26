_target_: rbmjax.data.bars_and_stripes
side: 4
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
