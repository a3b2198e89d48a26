defaults:
  - sampler: jump          # gibbs, cd, ucd, pcd, fpcd, flip, langevin, pt, pt_adaptive, ptt, ptt_reservoir, hmc, hmc_leapfrog, exact
  - data: mnist            # genomes, silhouettes, spikes, mushrooms, nltcs, kunitz, lattice_proteins, file, and more: see docs/data.md
  - optimizer: adam        # sgd, or sghmc to sample the parameters
  - model_file             # model_key, weight_axes, hidden_type: for another library's init_from
  - _self_
  - recipe: null           # the settings of a record model, such as mnist_16 or lattice_proteins: see docs/records.md

hidden: 64
units:
  visible: auto            # binary, spin, categorical or gaussian; auto: categorical for sequences, else binary
  hidden: binary           # spin, gaussian, relu or drelu; with the last three, the default sampler is pcd
k: null                    # kernel steps per update; null: the sampler's own
chains: null               # negative chains (per rung when tempering); null: the sampler's own
batch: 100
updates: 10000
seed: 0
lr: null                   # null: the optimizer's own (adam 0.003, sgd 0.05, sghmc 0.01)
schedule: null             # cosine, constant or linear; null: cosine, but constant for sghmc
centering: null            # null: true, but false for sghmc
weight_decay: 0.0
l1: 0.0                    # these two make the weights sparse
l1_squared: 0.0
step_limit: null           # how far one update may move the model, in nats; 0: no limit; null: the optimizer's own
keep: last                 # or best: the model with the best validation likelihood
init_from: null            # a run folder or a model file to start from
init:                      # the first model, without init_from
  weights: normal          # uniform, or neighbours: each hidden unit starts on five correlated columns
  scale: 0.01              # the standard deviation, or the uniform bound
  biases: marginals        # visible biases that match the data's means; or zero
replacement: false         # true: draw batches with replacement, not in shuffled epochs
out: null                  # null: named from the settings, under results/runs/; with -m, the parent folder

eval:
  every: null              # updates between evaluations; null: a twentieth of the run
  rows: 10000              # most rows of each split behind the curves; the final score uses all
  likelihood: auto         # likelihood curves where they are cheap; or always, never
  test: true               # final: read the test rows only at the end; false: never (needs validation rows)
ais:                       # the final log Z, when both layers have more than 22 units
  chains: 128
  max_steps: 16000
checkpoint:
  seconds: 30
snapshots: 0               # how many log-spaced earlier models to keep, or a list of updates
figures: true
progress: true
wandb:
  mode: auto               # online if logged in, else offline; or online, offline, disabled
  share: auto              # metrics: curves, scores and settings only; all: figures and the model too; auto: all for built-in sets
  project: null            # null: WANDB_PROJECT, or rbmjax
  entity: null
  group: null              # null: one group per sweep

backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
devices: 1                 # a number, or all
distributed:               # several hosts
  coordinator: null        # HOST:PORT of process 0, or auto on a TPU pod
  processes: 1
  process_id: 0
  timeout: 300             # seconds to wait for every host
