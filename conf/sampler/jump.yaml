# PCD whose chains also jump between clusters, by a Metropolis move from a learned proposal.
_target_: rbmjax.Jumping
k: 1
chains: 100
kernel:
  _target_: rbmjax.Gibbs
every: 4  # updates between jumps
features: 1  # of the proposal, per hidden unit
rate: 0.01  # at which the proposal learns
partial: 0.5  # the share of jumps that keep some of the hidden units
