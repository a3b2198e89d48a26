# @package _global_
# The second stage after mnist_500, with less noise in the gradient.
defaults:
  - override /sampler: flip
  - override /data: mnist
  - override /optimizer: adam

init_from: first  # the run folder of recipe=mnist_500
hidden: 500
k: 20
chains: 100
batch: 400
updates: 25000
lr: 0.002
schedule: cosine
centering: true
step_limit: 0
l1_squared: 0
weight_decay: 0.00015
seed: 1
eval:
  test: final
  rows: 10000
