defaults:
  - study: report          # or notebook, centering, league, densities; `--cfg job` shows each protocol
  - wandb                  # wandb.mode, wandb.share, wandb.project, wandb.entity, wandb.group
  - _self_

quick: false               # true: every figure in a few minutes, labelled as a quick check
workers: null              # processes that train side by side; null: one per core up to four, or one on an accelerator or for densities
out: null                  # null: named from the settings, under results/runs/; or results/league/, results/densities/
progress: true
