# Noisy copies of a few far-apart patterns, in known shares. Gibbs chains stay in the cluster they start in.
_target_: rbmjax.data.clusters
width: 64
weights: [0.5, 0.25, 0.15, 0.1]
noise: 0.05  # the chance that a bit differs from its pattern
rows: 10000  # for training, and as many for testing
valid_fraction: 0.0  # the share of training rows to hold out for tuning
split: auto  # related rows stay on one side when rows are held out; or random, groups
