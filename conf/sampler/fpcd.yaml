# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.FastWeights
kernel:
  _target_: rbmjax.Gibbs
k: 1
chains: 100
rate: 0.001
decay: 0.95
