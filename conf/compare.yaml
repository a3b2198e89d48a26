defaults:
  - config                 # every key of `run`; k and hidden may be lists, such as 'k=[1,5]'
  - _self_

samplers: [cd, pcd, pt]    # names, or entries with their own settings: {sampler:cd,k:10,name:CD-10}
seeds: 5                   # how many, from `seed`; or a list; or auto: more for the contenders, until there is an answer
max_seeds: 20              # where seeds=auto stops
margin: null               # nats within which entries are equal; null: 1% of the leader's gain over independent columns
budget:                    # for each run; give one. With none: 10 seconds, or equal `updates` if that is given
  seconds: null            # training time on this device, without compilation and evaluation
  work: null               # all of the training's arithmetic, in Gibbs sweeps of one chain; the same on any machine
  sweeps: null             # the sampler's own sweeps alone
retimings: 3               # how often an entry that misses its seconds by 15%, or its work by 5%, may be trained again
tune: false                # search each entry's learning rate on validation rows first
tuning:
  factors: [0.3, 1, 3, 10, 30]   # times the optimizer's lr
  valid_fraction: 0.1      # unless the data has validation rows
leader_ais_steps: 64000    # a contender with an unreliable log Z is scored again with up to this many steps
curve_points: 10           # evaluations per run, unless eval.every is given
mixing_steps: 1000         # for the report's mixing table; 0 leaves it out
out: null                  # null: named from the settings, under results/runs/

eval:
  rows: 10000
  likelihood: always       # a short estimate where enumeration is too dear
figures: false             # of each run; the report has its own
