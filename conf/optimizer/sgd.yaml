# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.SGD
lr: 0.05
schedule: cosine
penalty_ramp: 0.1
