# Persistent contrastive divergence: Gibbs chains that are never restarted.
_target_: rbmjax.Persistent
k: 1
chains: 100
kernel:
  _target_: rbmjax.Gibbs
