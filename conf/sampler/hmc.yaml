# Exact HMC on relaxed hidden states. A step is one trajectory, in which each unit meets its wall once.
_target_: rbmjax.Persistent
k: 1
chains: 50
kernel:
  _target_: rbmjax.WallCrossingHMC
