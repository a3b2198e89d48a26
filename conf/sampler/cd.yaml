# Contrastive divergence: k Gibbs sweeps from the batch.
_target_: rbmjax.Contrastive
k: 1
chains: null  # one per row of the batch
