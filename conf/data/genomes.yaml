_target_: rbmjax.data.genomes
path: null  # the published file, or its folder; null: download it once
url: null  # a mirror
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
