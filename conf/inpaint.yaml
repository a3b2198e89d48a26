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
draws: 4                   # chains per row
steps: 200                 # kernel steps, of which the first half are warm-up
seed: 0
out: null                  # null: named from the settings, under results/runs/
progress: true
