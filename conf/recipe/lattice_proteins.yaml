# @package _global_
# results/records/lattice_proteins.npz.
defaults:
  - override /sampler: pcd
  - override /data: lattice_proteins
  - override /optimizer: adam

units:
  hidden: drelu
hidden: 100
k: 2
chains: 100
batch: 100
updates: 20000
lr: 0.003
step_limit: 1.0
l1_squared: 0.004
optimizer:
  penalty_ramp: 0
schedule: cosine
centering: true
eval:
  test: final
  rows: 10000
