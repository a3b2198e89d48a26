# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Persistent
kernel:
  _target_: rbmjax.AdaptiveTempering
  kernel:
    _target_: rbmjax.Gibbs
  rungs: 10
  beta_min: 0.0
  spacing: 1.0
  toward: marginals
  period: 50
k: 1
chains: 20
