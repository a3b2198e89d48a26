# Persistent chains under the discrete Langevin proposal and its Metropolis test.
_target_: rbmjax.Persistent
k: 1
chains: 100
kernel:
  _target_: rbmjax.Langevin
  step_size: 0.2  # at the start; it adapts
  target_acceptance: 0.574
