defaults:
  - data: mnist            # any data of `run`, or none; left out: a run folder's own, MNIST for a model of it, else none
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - effort                 # ais.*: how much an estimate of log Z may spend
  - _self_

model: ???                 # a run folder, or a model file of rbmjax, rbms, Julia, MATLAB or NumPy
method: auto               # exact if the smaller layer has up to 27 units, else adaptive; or one of those, or plain ais
ladder:                    # a second estimate of log Z, for a model that ptt trained
  chains: 32
  steps: 2000              # of warm-up, and as many measured; 0 leaves it out
seed: 0
backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
out: null                  # null: named from the settings, under results/runs/
progress: true
