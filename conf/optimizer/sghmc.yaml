# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.SGHMC
lr: 0.01
schedule: constant
penalty_ramp: 0.1
friction: 0.5
prior_std: 1.0
burn_in: 0.5
draws: 10
burn_in_lr: 0.003
