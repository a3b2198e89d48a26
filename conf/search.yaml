defaults:
  - config                 # every key of `run`. One that you set is held fixed
  - _self_

budget:
  seconds: 60              # wall time, compiling and scoring included
updates: null              # null or auto leaves these to the search, and hidden, l1_squared, lr, sampler and k too
init:
  weights: null
out: null                  # null: named from the settings, under results/runs/

ais:                       # of the final log Z. null fits these to the budget
  seconds: null
  error: null
eval:                      # of the final training
  test: final
figures: false             # true adds those of a run to the search's own
