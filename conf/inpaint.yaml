defaults:
  - sampler: gibbs         # or flip, pt, pt_adaptive
  - data: mnist            # its test rows, or all rows of a file; a run folder brings its own
  - wandb                  # wandb.mode, wandb.share, wandb.project, wandb.entity, wandb.group
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - _self_

model: ???                 # a run folder, or a model file of rbmjax, rbms, Julia, MATLAB or NumPy
mask: null                 # half, box, random, or a file with 1 where hidden; null: a table's empty cells, else half or random
fraction: 0.5              # the share that mask=random hides
rows: 500                  # how many of the first rows to mask; a table with empty cells is always filled whole
draws: 4                   # draws of each row to keep, and the fewest chains that it gets
steps: 200                 # of a chain: the first half anneal it; rows whose chains disagree get more
seed: 0
out: null                  # null: named from the settings, under results/runs/
progress: true
