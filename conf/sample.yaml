defaults:
  - sampler: gibbs         # any Markov kernel: gibbs, flip, pt, pt_adaptive, ptt, hmc, hmc_leapfrog
  - _self_

model: ???                 # a run folder, or any .npz with W, b and c
chains: 100
steps: 1000                # kernel steps from uniform noise
seed: 0
out: null                  # null: named from the settings, under results/runs/
progress: true
