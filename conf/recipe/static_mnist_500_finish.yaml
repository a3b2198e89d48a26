# @package _global_
# The second stage after static_mnist_500, with less noise in the gradient.
defaults:
  - override /sampler: flip
  - override /data: file
  - override /optimizer: adam

init_from: first  # the run folder of recipe=static_mnist_500
data:
  key: train
  test_key: test
  image_shape: [28, 28]
hidden: 500
k: 20
chains: 100
batch: 400
updates: 25000
lr: 0.002
step_limit: 0
weight_decay: 0.0001
seed: 1
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
ais:
  max_steps: 64000
