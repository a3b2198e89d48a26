# Made by scripts/write_configs.py from rbmjax.Rules.
seeds: 5                   # How many each entry gets, or a list of them. "auto" gives contenders more, until there is an answer.
max_seeds: 20              # The most seeds that "auto" gives an entry.
margin: null               # Entries within this many nats are equal. null is 1% of the leader's gain over independent columns.
budget:
  seconds: null            # A budget for each run, in training time. With no budget and no `updates`, it is 10.
  work: null               # Or in all of the training's arithmetic, counted in Gibbs sweeps of one chain.
  sweeps: null             # Or in the sampler's own sweeps.
retimings: 3               # How often an entry that misses its seconds by 15%, or its work by 5%, may be trained again.
tune: auto                 # First choose each entry's learning rate on validation rows. "auto" does, unless you have set a rate.
tuning:
  factors: [0.3,1,3]       # The rates that this tries first, as multiples of the optimizer's.
  widenings: 4             # How many more it may try, one by one, while the best is the highest or the lowest.
  valid_fraction: 0.1      # The share of the rows that it holds out, if there are no validation rows.
leader_ais_steps: 1000000  # A contender with an unreliable log Z is scored again with up to this many steps.
