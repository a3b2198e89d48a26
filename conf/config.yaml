defaults:
  - sampler: auto          # jump, gibbs, cd, ucd, pcd, fpcd, flip, langevin, pt, pt_adaptive, ptt, ptt_reservoir, hmc, hmc_leapfrog, exact
  - data: mnist            # genomes, silhouettes, spikes, mushrooms, nltcs, kunitz, lattice_proteins, file, and more: see docs/data.md
  - optimizer: natural     # adam, sgd, or sghmc to sample the parameters
  - training
  - model_file
  - wandb
  - effort                 # ais.*: how much an estimate of log Z may spend
  - _self_
  - recipe: null           # the settings of a record model, such as mnist_16 or lattice_proteins: see docs/records.md

resume: null               # a folder to go on with, under the settings that it stored
out: null                  # null: named from the settings, under results/runs/; with -m, the parent folder

checkpoint:
  seconds: 30
snapshots: 0               # how many log-spaced earlier models to keep, or a list of updates
figures: true
progress: true

backend: auto              # native: C++ kernels on a CPU; jax: the reference; auto: native where that works
devices: 1                 # a number, or all
distributed:               # several hosts
  coordinator: null        # HOST:PORT of process 0, or auto on a TPU pod
  processes: 1
  process_id: 0
  timeout: 300             # seconds to wait for every host
