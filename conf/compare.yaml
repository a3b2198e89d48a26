defaults:
  - config                 # every key of `run`; k and hidden may be lists, such as 'k=[1,5]'
  - rules
  - override sampler: null
  - _self_

samplers: [cd, pcd, pt]    # names, or entries with their own settings: {sampler:cd,k:10,name:CD-10}
updates: null              # the same for every entry, in place of a budget
curve_points: 10           # evaluations per run, unless eval.every is given
mixing_steps: 1000         # for the report's mixing table; 0 leaves it out
out: null                  # null: named from the settings, under results/runs/

ais:
  max_steps: 16000         # a contender is scored again if this was too little: see leader_ais_steps
eval:
  likelihood: always       # a short estimate where enumeration is too dear
figures: false             # of each run; the report has its own
