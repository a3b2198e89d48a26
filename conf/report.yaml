runs: ???                  # a folder; runs are found at any depth
out: null                  # null: inside `runs`
margin: null               # nats within which entries are equal; null: the study's, or 1% of the leader's gain
mixing_steps: 1000         # for the mixing table; 0 leaves it out
progress: true
