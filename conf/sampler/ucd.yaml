# Unbiased contrastive divergence: pairs of coupled Gibbs chains run from the batch until they meet.
_target_: rbmjax.UnbiasedContrastive
k: 1
chains: 32  # pairs
max_steps: 50  # a pair that has not met by then is cut short
