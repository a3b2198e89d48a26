# @package _global_
# results/records/static_mnist_500.npz. data.path names the binarized digits.
defaults:
  - override /sampler: flip
  - override /data: file
  - override /optimizer: adam

data:
  key: train
  test_key: test
  image_shape: [28, 28]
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
