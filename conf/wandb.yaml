wandb:
  mode: auto               # online if logged in, else offline; or online, offline, disabled
  share: auto              # metrics: curves, scores and settings only; all: figures and the model too; auto: all for built-in sets
  project: null            # null: WANDB_PROJECT, or rbmjax
  entity: null
  group: null
