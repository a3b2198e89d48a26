# @package _global_
# The first stage of results/records/mnist_500.npz.
defaults:
  - override /sampler: flip
  - override /data: mnist
  - override /optimizer: adam

hidden: 500
init:
  weights: neighbours
k: 10
chains: 100
batch: 200
updates: 80000
lr: 0.005
step_limit: 0
l1_squared: 0.0006
optimizer:
  penalty_ramp: 0
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
