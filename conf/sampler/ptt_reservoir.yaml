# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Retreating
kernel:
  _target_: rbmjax.Reservoir
  rows: 10
  thinning: 3
  renew_below: 0.3
k: 1
chains: 100
retreat_below: 0.1
witnesses: 1000
rungs: 0
