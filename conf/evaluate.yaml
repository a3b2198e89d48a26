defaults:
  - data: mnist            # any data of `run`, or none; left out: a run folder's own, MNIST for a model of it, else none
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - _self_

model: ???                 # a run folder, or a model file of rbmjax, rbms, Julia, MATLAB or NumPy
method: auto               # by the smaller layer: exact up to 27 units, proposal up to 100, else ais; or one of these
ais:                       # the effort; the proposal spreads chains × max_steps sweeps over more chains
  chains: 256
  max_steps: 64000         # schedules grow fourfold from 1,000 steps until the checks pass
ladder:                    # a second estimate of log Z, for a model that ptt trained
  chains: 32
  steps: 2000              # of warm-up, and as many measured; 0 leaves it out
seed: 0
backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
out: null                  # null: named from the settings, under results/runs/
progress: true
