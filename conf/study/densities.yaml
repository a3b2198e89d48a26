# `search` on the eight density benchmarks, beside the best published figures that we could read.
seconds: 300  # the budget of each search
seeds: [0, 1, 2]
only: null  # the names of the sets to run now; null: all
path: null  # the folder `datasets` of UCLA-StarAI/Density-Estimation-Datasets; null: download each set once
sets:  # each with its folder there, and the published test log-likelihood of a model
  nltcs: {folder: nltcs, published: -6.00, model: HCLT}
  plants: {folder: plants, published: -12.54, model: ID-SPN}
  audio: {folder: baudio, published: -39.62, model: HCLT}
  netflix: {folder: bnetflix, published: -56.21, model: HCLT}
  accidents: {folder: accidents, published: -26.32, model: WinMine}
  dna: {folder: dna, published: -79.06, model: HCLT}
  mushrooms: {folder: mushrooms, published: -9.40, model: BiHM}
  nips: {folder: nips, published: -270.35, model: centered DBM}
sources:
  HCLT: >-
    Liu and Van den Broeck 2021, from the logs in UCLA-StarAI/Tractable-PC-Regularization; and
    "A Compositional Theory of Curvature in Probabilistic Circuits", Table 2
  ID-SPN: Rooshenas and Lowd 2014, Table 1
  WinMine: Rooshenas and Lowd 2014, Table 1
  BiHM: Bornschein et al. 2016, Table 1
  centered DBM: Melchior et al. 2016, Tables 8 and 10, which give the maxima of the test curves

quick:
  seconds: 5
  seeds: [0]
  only: [nltcs, dna]
