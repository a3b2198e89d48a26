# 70,000 digits at pixel > 127, packed with rbmjax.
_target_: rbmjax.data.mnist
valid_fraction: 0.0  # the share of training rows to hold out for tuning
