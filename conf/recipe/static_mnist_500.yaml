# @package _global_
# The first stage of a 500-unit model of statically binarized MNIST. data.path names the binarized digits.
defaults:
  - override /sampler: flip
  - override /data: file
  - override /optimizer: adam

data:
  key: train
  test_key: test
  image_shape: [28, 28]
hidden: 500
k: 10
chains: 100
batch: 200
updates: 100000
lr: 0.004
step_limit: 0
weight_decay: 0.0001
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
