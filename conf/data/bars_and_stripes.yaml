_target_: rbmjax.data.bars_and_stripes
side: 4
valid_fraction: 0.0  # the share of training rows to hold out for tuning
