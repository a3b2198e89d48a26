_target_: rbmjax.data.silhouettes
path: null  # the published file, or its folder; null: download it once
url: null  # a mirror
valid_fraction: 0.0  # this set has validation rows of its own
train_on_valid: null  # true: the validation rows join the training rows; null: only in `search`
split: auto  # related rows stay on one side when rows are held out; or random, groups
