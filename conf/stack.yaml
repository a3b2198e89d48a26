defaults:
  - config                 # every key of `run` but hidden and init_from applies to each layer
  - override sampler: pcd  # jumps gain little in layers this wide
  - override optimizer: adam
  - _self_

layers: [500, 500]         # hidden units, from the bottom up
model: null                # an earlier output folder, to apply it to `data` without training
centering: false           # uncentered layers learn sparse features, which a probe separates better
step_limit: 0
l1_squared: 0
probe: true                # a linear probe, where the data has labels (for a file: data.label_column)
samples: 100
out: null                  # null: named from the settings, under results/runs/

figures: false             # of each layer's run; the stack has its own
