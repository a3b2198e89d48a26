# Parallel tempering whose rungs move to equalize their swap rates.
_target_: rbmjax.Persistent
k: 1
chains: 20  # per rung
kernel:
  _target_: rbmjax.AdaptiveTempering
  rungs: 10
  period: 50  # updates between moves of the rungs
  beta_min: 0.0
  toward: marginals  # or uniform, for the plain exp(-βE)
  kernel:
    _target_: rbmjax.Gibbs  # or rbmjax.Flip
