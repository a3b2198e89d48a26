# Every sampler that fits, at equal training time, on seven kinds of real data.
sets:
  mnist_16: {data: mnist, hidden: 16}
  spikes_16: {data: spikes, hidden: 16}
  mushrooms_16: {data: mushrooms, hidden: 16}
  mnist_64: {data: mnist, hidden: 64}
  silhouettes_64: {data: silhouettes, hidden: 64}
  genomes_64: {data: genomes, hidden: 64}
  lattice_proteins_32: {data: lattice_proteins, hidden: 32}
only: null  # the names of the sets to run now; null: all
paths:  # each published file, or its folder; null: download it once
  spikes: null
  mushrooms: null
  silhouettes: null
  genomes: null
  lattice_proteins: null
seconds: 5  # of training, for each run
samplers:
  gibbs: {k: 50, chains: 20}
  cd: {k: 1}
  ucd: {k: 1, chains: 32}
  pcd: {k: 1, chains: 100}
  fpcd: {k: 1, chains: 100}
  flip: {k: 1, chains: 100}
  jump: {k: 1, chains: 100}
  langevin: {k: 1, chains: 100}
  pt: {k: 1, chains: 50}
  pt_adaptive: {k: 1, chains: 20}
  ptt: {k: 1, chains: 20}
  ptt_reservoir: {k: 1, chains: 100, sampler.witnesses: 0}
  hmc: {k: 1, chains: 50}
  hmc_leapfrog: {k: 1, chains: 100}
  exact: {}
protocol:  # keys of `compare`
  optimizer: adam
  lr: 0.003
  schedule: cosine
  centering: true
  step_limit: 1.0
  weight_decay: 0.0
  batch: 100
  keep: last
  tune: true
  tuning.factors: [0.3, 1, 3, 10, 30]
  seeds: auto  # five for each entry, and more for those that could still be the best
  max_seeds: 40
  ais.chains: 64  # every run is scored cheaply, and a contender again if that was not reliable
  ais.max_steps: 1000
  leader_ais_steps: 128000
  eval.likelihood: never
  curve_points: 1
  mixing_steps: 0
longer:  # the best few of these sets meet again, with more time
  sets: [mnist_64, genomes_64]
  entries: 3
  factor: 10
  protocol: {max_seeds: 5, tuning.factors: [0.3, 1, 3]}  # these factors multiply the leader's tuned rate

quick:
  only: [mnist_16, mushrooms_16]
  seconds: 0.2
  samplers: {gibbs: null, ucd: null, fpcd: null, flip: null, langevin: null, pt: null, pt_adaptive: null, ptt: null,
             ptt_reservoir: null, hmc_leapfrog: null, exact: null}
  protocol: {seeds: 2, tuning.factors: [3, 30], retimings: 0}
  longer: {sets: [mnist_16], entries: 2, factor: 3}
