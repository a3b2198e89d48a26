# Parallel tempering. A step is one sweep on every rung, then Metropolis swaps.
_target_: rbmjax.Persistent
k: 1
chains: 50  # per rung
kernel:
  _target_: rbmjax.Tempering
  rungs: 10
  beta_min: 0.0
  spacing: 1.0  # above 1, rungs crowd toward the model
  toward: marginals  # or uniform, for the plain exp(-βE)
