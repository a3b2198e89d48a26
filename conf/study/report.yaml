# Rahmouni, Deudon and Bertin, "Restricted Boltzmann machines" (ENS Cachan, 2018).
seeds: 3
updates: 10000
reading:  # what the report leaves open
  epochs: updates  # its "10000 epochs" are batches; or passes, which takes 600 times as long
  init: deviation  # its 4·√(6/(nv+nh)) is the standard deviation; or variance, or bound (uniform)
  pixels: sampled  # reconstructions are sampled pixels; or means
protocol:  # keys of `run`
  data: mnist
  optimizer: sgd
  lr: 0.05
  schedule: constant
  centering: false
  weight_decay: 0.0
  batch: 100
  init.biases: zero
hidden: 64
sizes: [16, 25, 36, 49, 64, 81, 100]
field_sizes: [16, 25, 64]
ks: [1, 2, 3, 5, 10]
reconstruction_steps: [1, 2, 3, 5, 100]
points: 10  # of each curve
test_rows: 2000  # behind each reconstruction error
samplers:  # described, and never run
  PCD: {sampler: pcd, k: 1, chains: 100}
  FPCD: {sampler: fpcd, k: 1, chains: 100, sampler.rate: 0.05, sampler.decay: 0.95}
  PT:
    {sampler: pt, k: 1, chains: 20, sampler.kernel.rungs: 10, sampler.kernel.toward: uniform,
     sampler.kernel.beta_min: 0.0, sampler.kernel.spacing: 1.0}
  HMC: {sampler: hmc, k: 1, chains: 50}
likelihood_sizes: [16, 64]  # the first is small enough for exact curves
ais: {chains: 128, max_steps: 16000}
mixing_lag: 100
small:  # a problem that can be trained far past its peak, for the claims about divergence
  seeds: 10
  protocol: {data: bars_and_stripes, data.side: 3, hidden: 4, batch: 16, lr: 0.1, updates: 50000, init.scale: 0.01}

quick:
  updates: 150
  sizes: [16, 25, 64]
  ks: [1, 2]
  points: 3
  test_rows: 200
  likelihood_sizes: [16]
  small: {seeds: 3, protocol: {updates: 2000}}
