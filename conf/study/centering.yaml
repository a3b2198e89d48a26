# Melchior, Fischer and Wiskott, "How to Center Deep Boltzmann Machines" (JMLR 2016).
# A published cell is [the maximum of the mean curve, its standard deviation, the final value].
protocol:  # keys of `run`
  optimizer: sgd
  schedule: constant
  weight_decay: 0.0
  k: 1
  init.weights: normal
  init.scale: 0.01
tables:
  table_13:
    title: "Table 13: MNIST at pixel > 127, 16 hidden units"
    seeds: 5
    points: 12
    summed: false
    protocol: {data: mnist, hidden: 16, lr: 0.01, updates: 60000, batch: 100, init.biases: marginals}
    samplers:
      CD-1: {sampler: cd}
      PCD-1: {sampler: pcd, chains: 100}
    published:
      CD-1: {centered: [-151.53, 2.17, -151.5], plain: [-169.15, 2.01, -171.7]}
      PCD-1: {centered: [-139.61, 0.91, -139.8], plain: [-143.70, 0.95, -143.8]}
  table_2:
    title: "Table 2: 3×3 bars and stripes, 4 hidden units"
    seeds: 25
    points: 100
    summed: true  # over the 16 rows
    protocol: {data: bars_and_stripes, data.side: 3, hidden: 4, lr: 0.1, updates: 50000, batch: 16, init.biases: zero}
    samplers:
      CD-1: {sampler: cd}
      PCD-1: {sampler: pcd, chains: 16}
      PT:
        {sampler: pt, chains: 16, sampler.kernel.rungs: 10, sampler.kernel.toward: uniform,
         sampler.kernel.beta_min: 0.0, sampler.kernel.spacing: 1.0}
    published:
      CD-1: {centered: [-61.33, 1.89, -69.1], plain: [-66.53, 3.47, -78.1]}
      PCD-1: {centered: [-58.93, 2.24, -102.7], plain: [-63.28, 5.61, -84.3]}
      PT: {centered: [-51.99, 1.13, -52.2], plain: [-54.89, 3.66, -55.3]}

quick:
  tables:
    table_13: {seeds: 2, points: 3, protocol: {updates: 600}}
    table_2: {seeds: 2, points: 10, protocol: {updates: 5000}}
