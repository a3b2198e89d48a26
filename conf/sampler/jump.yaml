# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Jumping
kernel:
  _target_: rbmjax.Gibbs
k: 1
chains: 100
every: 4
features: 1
rate: 0.01
partial: 0.5
