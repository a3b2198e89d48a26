# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Natural
lr: 0.003
schedule: cosine
penalty_ramp: 0.1
momentum: 0.8
