wandb:
  mode: auto               # online if logged in, else offline; or online, offline, disabled
  project: null            # null: WANDB_PROJECT, or rbmjax
  entity: null
  group: null
