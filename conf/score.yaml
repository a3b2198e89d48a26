defaults:
  - data: none             # data.path=FILE scores each of its rows; a run folder brings its own
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - effort                 # ais.*: how much an estimate of log Z may spend
  - _self_

model: ???                 # a run folder, or a model file of rbmjax, rbms, Julia, MATLAB or NumPy
seed: 0
backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
out: null                  # null: named from the settings, under results/runs/
progress: true
