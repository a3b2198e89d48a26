# Persistent chains whose units flip whenever Metropolis allows it. A step costs one Gibbs sweep.
_target_: rbmjax.Persistent
k: 1
chains: 100
kernel:
  _target_: rbmjax.Flip
