# @package _global_
# The first stage of a 500-unit model with weight decay. mnist_500_sparse does better.
defaults:
  - override /sampler: flip
  - override /data: mnist
  - override /optimizer: adam

hidden: 500
k: 10
chains: 100
batch: 100
updates: 100000
lr: 0.004
schedule: cosine
centering: true
step_limit: 0
l1_squared: 0
weight_decay: 0.00015
eval:
  test: final
  rows: 10000
