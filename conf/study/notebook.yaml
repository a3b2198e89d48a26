# A NumPy tutorial on CD-k for MNIST.
seeds: 3
picture_every: 2000
source_range: [-1.73, 1.85]  # of its W after training
protocol:  # keys of `run`
  data: mnist
  data.train_rows: 10000
  hidden: 500
  sampler: cd
  sampler._target_: rbmjax.SampledContrastive
  k: 2
  batch: 1
  replacement: true
  optimizer: sgd
  lr: 0.01
  schedule: constant
  centering: false
  weight_decay: 0.0
  updates: 20000
  init.weights: normal
  init.scale: 0.01
  init.biases: marginals

quick:
  seeds: 1
  picture_every: 200
  protocol: {updates: 2000}
