# @package _global_
# The settings of results/records/mnist_16.npz.
defaults:
  - override /sampler: hmc
  - override /data: mnist
  - override /optimizer: adam

data:
  valid_fraction: 0.1  # these rows choose among seeds
hidden: 16
k: 1
chains: 50
batch: 100
updates: 20000
lr: 0.1
schedule: cosine
centering: true
step_limit: 0
l1_squared: 0
weight_decay: 0.0
eval:
  test: final
  every: 5000
