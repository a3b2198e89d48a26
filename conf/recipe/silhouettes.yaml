# @package _global_
# results/records/silhouettes.npz.
defaults:
  - override /sampler: flip
  - override /data: silhouettes
  - override /optimizer: adam

hidden: 784
init:
  weights: neighbours
k: 4
chains: 100
batch: 100
updates: 12000
lr: 0.003
step_limit: 0
l1_squared: 0.015
optimizer:
  penalty_ramp: 0
weight_decay: 0.001  # Large local weights trap the scouts of AIS.
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
