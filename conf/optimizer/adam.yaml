# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Adam
lr: 0.003
schedule: cosine
penalty_ramp: 0.1
b1: 0.9
b2: 0.999
eps: 1.0e-08
