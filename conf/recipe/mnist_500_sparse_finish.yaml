# @package _global_
# The later stages of results/records/mnist_500.npz, with less noise in the gradient.
defaults:
  - override /sampler: flip
  - override /data: mnist
  - override /optimizer: adam

init_from: first  # the run folder of recipe=mnist_500_sparse
hidden: 500
k: 10
chains: 200
batch: 400
updates: 50000
lr: 0.003
step_limit: 0
l1_squared: 0.0006
optimizer:
  penalty_ramp: 0
schedule: cosine
centering: true
seed: 1
eval:
  test: final
  rows: 10000
