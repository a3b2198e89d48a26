_target_: rbmjax.data.shifting_bar
length: 9
bar: 1
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
