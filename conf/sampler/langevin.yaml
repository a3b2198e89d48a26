# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Persistent
kernel:
  _target_: rbmjax.Langevin
  step_size: 0.2
  target_acceptance: 0.574
k: 1
chains: 100
