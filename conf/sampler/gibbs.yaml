# Rdm-k: k Gibbs sweeps from fresh noise at every update.
_target_: rbmjax.Fresh
k: 50
chains: 20
