_target_: rbmjax.Persistent
k: 10
chains: 100
kernel:
  _target_: metropolis.Metropolis
