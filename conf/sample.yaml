defaults:
  - sampler: gibbs         # any Markov kernel: gibbs, flip, jump, langevin, pt, pt_adaptive, ptt, ptt_reservoir, hmc, hmc_leapfrog
  - data: none             # the rows of start=data; a run folder brings its own
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - effort                 # ais.*: how much an estimate of log Z may spend
  - _self_

model: ???                 # a run folder, or a model file of rbmjax, rbms, Julia, MATLAB or NumPy
chains: 100                # rows to draw
given: null                # values that all rows have, such as {sex:female,year:2008}
checks: false              # true: compare a mixed table's rows with its training and held-out rows, in samples.png
steps: null                # null: 1000 if you name a sampler; with neither, rows are drawn from the model itself
start: auto                # where a sampler's chains begin: noise (as for auto), data or equilibrium
seed: 0
backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
out: null                  # null: named from the settings, under results/runs/
progress: true
