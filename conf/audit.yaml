defaults:
  - sampler: pcd           # any sampler; add --config-dir FOLDER for your own
  - data: none             # with a model that can be enumerated: the rows of its gradient
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - _self_

model: null                # the model to measure mixing on; null: a small built-in one
units:                     # of the built-in models; a model brings its own
  visible: auto            # binary (as for auto), spin, categorical or gaussian
  hidden: binary           # spin, gaussian, relu or drelu
correctness:
  chains: 20000
  max_steps: 4096          # chains from noise must converge within these
  false_alarm_rate: 0.001  # of all tests together
gradient:
  ks: [1, 2, 5, 10]
  repeats: 32
  estimates: 50
mixing:
  chains: 32
  steps: 4000              # after a warm-up of as many
seed: 0
backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
out: null                  # null: named from the settings, under results/runs/
progress: true
