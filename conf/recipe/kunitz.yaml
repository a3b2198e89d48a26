# @package _global_
# The model behind the contact map in docs/units.md.
defaults:
  - override /sampler: pcd
  - override /data: kunitz
  - override /optimizer: adam

data:
  row_weights: similarity
  split: format_1  # at random, as when the map was made, so relatives flatter the test score
units:
  hidden: drelu
hidden: 400
k: 3
chains: 100
batch: 100
updates: 10000
lr: 0.003
step_limit: 1.0
l1_squared: 0.2
optimizer:
  penalty_ramp: 0
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
