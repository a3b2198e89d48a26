runs: ???                  # a folder; runs are found at any depth
out: null                  # null: inside `runs`
mixing_steps: 1000         # for the mixing table; 0 leaves it out
progress: true
